"""Latent: OpenStack Heat as a serverless service. Chalice ships only a package of this name."""
