"""Types that are a stack: nested templates, groups and chains."""

INDEX = {
    "Latent::TemplateResource": "template_resource:TemplateResource",
}
