"""A template for what a project has and no stack owns: find the objects, choose among them, and write them down."""
