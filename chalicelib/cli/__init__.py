"""The `latent` command."""
