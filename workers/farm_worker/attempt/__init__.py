"""One attempt: its files, its request to the harness, and the observation that it gives."""
