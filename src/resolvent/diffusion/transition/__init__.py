"""The density of one step, for any drift and σ. Plain arrays only."""
