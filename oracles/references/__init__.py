"""What torch says."""
