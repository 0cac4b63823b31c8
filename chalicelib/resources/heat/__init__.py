"""Types that exist only inside a stack: values, placeholders and pauses."""

INDEX = {
    "OS::Heat::Delay": "delay:Delay",
    "OS::Heat::None": "none:Nothing",
    "OS::Heat::RandomString": "random_string:RandomString",
    "OS::Heat::TestResource": "trial:Trial",
    "OS::Heat::Value": "value:Value",
}
