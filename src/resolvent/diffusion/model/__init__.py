"""A known law, an estimated one, and what the theory says of them."""
