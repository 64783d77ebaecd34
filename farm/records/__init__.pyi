from .errors import FarmError, InputError, LabError, Place
from .settings import Settings, read_settings

__all__ = ["FarmError", "InputError", "LabError", "Place", "Settings", "read_settings"]
