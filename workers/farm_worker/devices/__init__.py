"""The devices of this machine, their drivers, and what a process needs to reach them."""
