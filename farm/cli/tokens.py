"""`farm token`. It opens the database itself and has no route, so that no token can make another."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from farm import records
from farm.cli.output import JsonFlag, print_json, print_result, print_table, say

if TYPE_CHECKING:
    from sqlalchemy import Connection

app = typer.Typer(no_args_is_help=True, help="Make and revoke tokens, on the coordinator's machine.")

Name = Annotated[str, typer.Argument(metavar="NAME", help="A user's name, or the name that a worker takes.")]


@app.command()
def create(
    name: Name,
    role: Annotated[Literal["worker", "user"], typer.Option(case_sensitive=False, help="What it may do.")],
    json: JsonFlag = False,
) -> None:
    """Make a token and print it. It cannot be shown again."""
    from farm.records.access import TokenRole
    from farm.store.tokens import add_token

    with _database() as connection:
        secret = add_token(connection, name, TokenRole(role))
    print_result({"name": name, "role": role, "token": secret}, secret, json=json)


@app.command("list")
def list_(json: JsonFlag = False) -> None:
    """List tokens, without their secrets."""
    from farm.store.tokens import list_tokens

    with _database() as connection:
        found = list_tokens(connection)
    if json:
        print_json({"tokens": found})
    else:
        print_table(
            ("name", "role", "created", "revoked"),
            ((one.name, one.role, one.created.date(), one.revoked and one.revoked.date()) for one in found),
        )


@app.command()
def revoke(name: Name) -> None:
    """End a token and the logins made with it. A revoked worker's devices leave the farm."""
    from farm.store.tokens import revoke_token

    with _database() as connection:
        revoke_token(connection, name)
    print(f"Revoked the token of {name}.")


@contextmanager
def _database() -> Iterator["Connection"]:
    from farm.store.database import Database

    settings = records.read_settings()
    settings.home.mkdir(parents=True, exist_ok=True)
    with closing(Database(settings)) as database, database.write() as connection:
        if settings.url:
            say(f"`farm token` ignores FARM_URL: it uses the database {database.name}.")
        yield connection
