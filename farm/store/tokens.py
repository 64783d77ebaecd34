"""Tokens, and the logins made with them. Secrets are long and random, so a plain hash hides them."""

import hashlib
import re
import secrets
from datetime import timedelta

from sqlalchemy import Connection, delete, insert, select, update

from farm.records.access import Token, TokenRole
from farm.records.errors import InputError, NotFoundError
from farm.store.tables import logins, now, tokens

_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@-]{0,62}")
_TOKENS = select(tokens.c.name, tokens.c.role, tokens.c.created, tokens.c.revoked)
_VALID = tokens.c.revoked.is_(None)


def add_token(connection: Connection, name: str, role: TokenRole) -> str:
    """Returns the secret, for the only time."""
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{name!r} cannot name a token. Use up to 63 letters, digits and . _ @ -, such as nuc-01."
        )
    if connection.execute(_TOKENS.where(_VALID, tokens.c.name == name)).first():
        raise InputError(f"{name} has a token already. To replace it, first run `farm token revoke {name}`.")
    secret = f"farm_{secrets.token_urlsafe(32)}"
    connection.execute(insert(tokens).values(hash=hash_of(secret), name=name, role=role, created=now()))
    return secret


def revoke_token(connection: Connection, name: str) -> None:
    statement = update(tokens).where(_VALID, tokens.c.name == name).values(revoked=now())
    if not _NAME.fullmatch(name) or not connection.execute(statement).rowcount:
        raise NotFoundError(f"no valid token is named {name!r}. `farm token list` lists them.")


def list_tokens(connection: Connection) -> list[Token]:
    return [Token(**row) for row in connection.execute(_TOKENS.order_by(tokens.c.created)).mappings()]


def valid_tokens(connection: Connection) -> dict[str, Token]:
    """By the hash of their secrets."""
    rows = connection.execute(_TOKENS.add_columns(tokens.c.hash).where(_VALID))
    return {row.hash: Token(name=row.name, role=row.role, created=row.created) for row in rows}


def add_login(connection: Connection, token_secret: str, life: timedelta) -> str:
    secret = secrets.token_urlsafe(32)
    connection.execute(delete(logins).where(logins.c.expires < now()))
    connection.execute(
        insert(logins).values(hash=hash_of(secret), token_hash=hash_of(token_secret), expires=now() + life)
    )
    return secret


def find_login(connection: Connection, secret: str) -> Token | None:
    query = _TOKENS.join(logins).where(_VALID, logins.c.hash == hash_of(secret), logins.c.expires > now())
    row = connection.execute(query).mappings().first()
    return Token(**row) if row else None


def end_login(connection: Connection, secret: str) -> None:
    connection.execute(delete(logins).where(logins.c.hash == hash_of(secret)))


def hash_of(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
