"""The commands. Each parses, calls and prints, and imports only what it uses."""
