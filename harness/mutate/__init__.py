"""A case from a case."""
