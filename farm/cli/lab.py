"""Commands that run a lab."""

from typing import Annotated

import typer


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on. Beyond loopback, all need tokens.")] = (
        "127.0.0.1"
    ),
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
) -> None:
    """Run the coordinator, with its dashboard and API. Without FARM_BROKER_URL it runs cells itself."""
    from farm.coordinator.coordinator import Coordinator
    from farm.records.settings import read_settings
    from farm_web.server import listen, run_server

    _log_to_stderr()
    with listen(host, port) as listener, Coordinator(read_settings(), serving=True) as coordinator:
        run_server(coordinator, listener)


def _log_to_stderr() -> None:
    import logging

    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("farm").setLevel(logging.INFO)
