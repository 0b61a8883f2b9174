"""The search of one op."""
