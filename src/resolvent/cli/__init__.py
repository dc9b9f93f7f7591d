"""The `resolvent` command: one file a command, and no statistics."""
