"""The smallest case that has a fault, and what that needs."""
