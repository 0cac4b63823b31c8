"""A simulated OpenStack. Where it differs from a real one, it is wrong."""
