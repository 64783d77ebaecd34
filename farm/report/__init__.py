"""A run's results as a terminal matrix, a page and other formats."""
