"""The web console: its files, and the routes that it needs beyond those of the API."""
