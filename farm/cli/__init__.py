"""The commands. Each parses, calls and prints, and imports only what it uses.

The modules in __init__.pyi are slow to import. Named as `cli.following`, one is imported on first use.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
