"""Builds that lie in a folder on the coordinator, where no other machine can read them."""

from contextlib import suppress

from farm.packages.indexes import local_path
from farm.records.errors import InputError
from farm.records.matrix import Matrix
from farm.store.files import Files


def store_local_wheel(files: Files, matrix: Matrix, sha256: str) -> bool:
    """False if the run has no such wheel. One that has left its folder, or changed, stays out of the store.

    It waits until a worker asks, because a bisect names hundreds of wheels and installs a few.
    """
    for wheel in matrix.wheels():
        if wheel.address == sha256:
            if wheel.sha256 and wheel.url and (path := local_path(wheel.url)) and not files.renew(sha256):
                with suppress(FileNotFoundError, InputError):
                    files.add(path, sha256)
            return True
    return False
