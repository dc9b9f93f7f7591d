"""A known law of curves."""
