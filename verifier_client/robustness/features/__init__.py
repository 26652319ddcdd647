"""How far a model's features can move before its label changes."""
