"""One virtual environment for each set of packages, built once and shared by every process."""

from farm_worker.environments.errors import Stopped, Unavailable
from farm_worker.environments.shelf import Installed
from farm_worker.environments.supply import Environments

__all__ = ["Environments", "Installed", "Stopped", "Unavailable"]
