"""Whether a Python that has not imported OpenVINO yet could tell two environments apart."""

from collections.abc import Iterable
from contextlib import suppress

from farm.packages.cache_layout import Installed, Manifest


def alike(one: Manifest, others: Iterable[Manifest]) -> list[Installed]:
    with suppress(OSError):  # One of them is being evicted or mended.
        base, hooks = _base(one), _start_hooks(one.installed)
        return [
            other.installed
            for other in others
            if other != one and _base(other) == base and _start_hooks(other.installed) == hooks
        ]
    return []


def _base(manifest: Manifest) -> object:
    """Its Python and its other packages. Equal inodes mean the same files, and not only the same version."""
    installed = manifest.installed
    packages = {(part.name, part.inode) for part in manifest.parts if not part.name.startswith("openvino")}
    return installed.python_version, set(installed.reads) - {installed.root}, packages


def _start_hooks(installed: Installed) -> dict[str, bytes]:
    """Python runs these as it starts, whichever package brought them."""
    paths = (path for name in ("*.pth", "sitecustomize.py") for path in installed.site_packages.glob(name))
    return {path.name: path.read_bytes() for path in paths}
