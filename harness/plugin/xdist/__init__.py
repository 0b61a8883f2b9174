"""Workers, on this machine and on others."""
