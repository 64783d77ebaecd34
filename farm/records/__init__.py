"""The frozen records that cross every border.

Commands take the names in __init__.pyi from here, so that `farm --help` does not wait for pydantic.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
