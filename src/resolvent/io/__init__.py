"""Read a table; load a saved fit."""
