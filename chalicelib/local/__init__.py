"""The one-process runtime and the simulated cloud. Never imported in Lambda."""
