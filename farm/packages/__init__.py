"""Package indexes, the user's settings for them, and the wheels that come from them."""
