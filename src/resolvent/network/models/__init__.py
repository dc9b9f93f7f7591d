"""Known laws: they simulate and compute, and hold no data."""
