"""From a record to an estimated law."""
