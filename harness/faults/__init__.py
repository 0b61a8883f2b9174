"""Known faults, and the grouping of new ones into findings."""
