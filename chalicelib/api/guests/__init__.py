"""What guests call, and the routes of software configs and deployments."""
