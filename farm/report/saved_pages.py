"""The names of the pages that farm saves under FARM_HOME."""

import re
from collections.abc import Collection
from pathlib import Path


def comparison_name(runs: Collection[int]) -> str:
    return f"compare-{min(runs, default=0)}-{max(runs, default=0)}"


def delete_pages(folder: Path, run: int) -> None:
    """Those that may hold the run's logs: its own, and any comparison that it was part of."""
    (folder / f"{run}.html").unlink(missing_ok=True)
    for page in folder.glob("compare-*.html"):
        ends = re.fullmatch(r"compare-([0-9]+)-([0-9]+)", page.stem)
        if ends and int(ends[1]) <= run <= int(ends[2]):
            page.unlink(missing_ok=True)
