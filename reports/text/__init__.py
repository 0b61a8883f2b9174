"""Cases, faults and runs in words."""
