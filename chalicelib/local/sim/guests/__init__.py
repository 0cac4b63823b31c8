"""Simulated guests: they read their user data, never run it, and send the signals that it would."""
