"""The case file: reading it, and writing it."""
