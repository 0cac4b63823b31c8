"""Deploys Latent to AWS. Runs on the operator's machine, from a checkout; nothing here is shipped."""
