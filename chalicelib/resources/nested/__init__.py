"""Types that are a stack: nested templates, groups and chains."""

INDEX = {
    "Latent::ExternalStack": "external:ExternalStack",
    "AWS::CloudFormation::Stack": "stacks:CloudFormationStack",
    "Latent::TemplateResource": "template_resource:TemplateResource",
    "OS::Heat::ResourceChain": "chain:ResourceChain",
    "OS::Heat::ResourceGroup": "group:ResourceGroup",
    "OS::Heat::Stack": "stacks:HeatStack",
}
