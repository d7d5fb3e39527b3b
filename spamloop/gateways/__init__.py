"""The ways in for a gateway that does not speak our HTTP API."""
