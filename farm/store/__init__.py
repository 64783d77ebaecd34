"""SQL and stored files: the only truth."""
