"""The known faults that ship with ttconform, as case files."""
