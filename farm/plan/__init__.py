"""From what a run knows so far to the cells that it wants next. Pure."""
