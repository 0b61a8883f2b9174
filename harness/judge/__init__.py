"""The probe: a case goes in, a verdict comes out."""
