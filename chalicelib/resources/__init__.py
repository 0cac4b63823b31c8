"""The contract of a resource type, and a folder of types for each service."""
