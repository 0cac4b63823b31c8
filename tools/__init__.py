"""Scripts for working on Latent. None is deployed."""
