"""From a record to an estimated path."""
