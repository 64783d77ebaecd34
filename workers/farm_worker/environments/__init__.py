"""One virtual environment for each set of packages, built once and shared by every process."""

from farm.packages.cache_layout import Installed
from farm.packages.errors import Unavailable
from farm_worker.environments.pool import Environments

__all__ = ["Environments", "Installed", "Unavailable"]
