"""How far off a result may be."""
