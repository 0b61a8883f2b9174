"""The calls of a user's program."""
