"""Groups that scale, their load balancer, and the resources that alarms call."""

INDEX = {
    "AWS::AutoScaling::AutoScalingGroup": "instance_groups:AwsAutoScalingGroup",
    "AWS::AutoScaling::LaunchConfiguration": "launch_configuration:LaunchConfiguration",
    "AWS::AutoScaling::ScalingPolicy": "alarms:AwsScalingPolicy",
    "AWS::ElasticLoadBalancing::LoadBalancer": "load_balancer:LoadBalancer",
    "Latent::LoadBalancerTargets": "targets:Targets",
    "OS::Heat::AutoScalingGroup": "group:AutoScalingGroup",
    "OS::Heat::HARestarter": "alarms:Restarter",
    "OS::Heat::InstanceGroup": "instance_groups:InstanceGroup",
    "OS::Heat::ScalingPolicy": "alarms:ScalingPolicy",
}
