"""Everything that a user can ask of a coordinator. A module is imported when a command first uses it."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
