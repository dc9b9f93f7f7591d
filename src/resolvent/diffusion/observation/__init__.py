"""How the state was recorded, and the likelihood of that record."""
