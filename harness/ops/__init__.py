"""The declaration of an op, and what a call of it should give."""
