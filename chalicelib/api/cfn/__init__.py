"""CloudFormation's query API, over the same operations as the REST API."""
