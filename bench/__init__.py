"""Latent's benchmark. docs/performance.md has the method and the results."""

import os

# Before boto3 loads: nothing here may reach AWS or a metadata address.
os.environ.update(AWS_EC2_METADATA_DISABLED="true", AWS_ACCESS_KEY_ID="local", AWS_SECRET_ACCESS_KEY="local")
