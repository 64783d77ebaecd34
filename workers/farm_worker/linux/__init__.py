"""How a repro's processes are started, confined, limited and ended on Linux."""
