"""What the installed ttnn's docstrings promise."""
