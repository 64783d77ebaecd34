"""A lab as it would be deployed: `farm serve`, Redis, and a PostgreSQL that syncs each commit to disk."""

import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from tests.support.lab import Lab
from tests.support.services import Postgres


@contextmanager
def durable_lab(**variables: str | Path) -> Iterator[tuple[Lab, Postgres]]:
    """Takes variables for the coordinator. Everything that it wrote is removed at the end."""
    with (
        tempfile.TemporaryDirectory(prefix="farm-benchmark-") as folder,
        closing(Postgres(durable=True)) as postgres,
        Lab(Path(folder), FARM_DATABASE_URL=postgres.start().new_database(), **variables) as lab,
    ):
        yield lab, postgres
