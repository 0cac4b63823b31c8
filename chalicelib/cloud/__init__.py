"""Everything that speaks to OpenStack: connections, credentials, errors and name look-ups."""
