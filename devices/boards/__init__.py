"""Finding, holding and resetting the boards of this machine."""
