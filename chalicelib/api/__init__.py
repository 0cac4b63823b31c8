"""Heat's wire formats, the Keystone front and the guests' routes."""
