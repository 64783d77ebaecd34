"""Finds out who is calling."""

import asyncio
import math
import time
from collections import Counter
from datetime import timedelta

from fastapi.concurrency import run_in_threadpool

from farm.records.access import ForbiddenError, Token, TokenRole, TooManyTriesError, UnknownCallerError
from farm.store import tokens
from farm.store.database import Database

LOGIN_COOKIE = "farm_login"
LOGIN_LIFE = timedelta(days=30)
MOST_FAILED_LOGINS = 10
"""From one address in one minute."""
_REMEMBERED_SECONDS = 1.0
"""A revoked token works for this long. In return, a busy lab's requests need no query to be let in."""
_UNKNOWN = "this token is unknown or revoked. `farm token create` on the coordinator makes a new one."


class Credentials:
    """Used only from the event loop."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._valid: dict[str, Token] = {}
        self._read_at = -math.inf
        self._reading = asyncio.Lock()
        self._failures: Counter[str] = Counter()
        self._counted_since = 0.0

    async def of_token(self, secret: str) -> Token:
        hashed = tokens.hash_of(secret)
        await self._refresh(time.monotonic() - (_REMEMBERED_SECONDS if hashed in self._valid else 0))
        if token := self._valid.get(hashed):
            return token
        raise UnknownCallerError(_UNKNOWN)

    async def of_login(self, secret: str) -> Token | None:
        return await run_in_threadpool(self._database.query, tokens.find_login, secret)

    async def log_in(self, secret: str, address: str) -> str:
        """Trades a user's token for the value of a cookie."""
        if time.monotonic() - self._counted_since >= 60:
            self._counted_since = time.monotonic()
            self._failures.clear()
        if self._failures[address] >= MOST_FAILED_LOGINS:
            raise TooManyTriesError(f"{MOST_FAILED_LOGINS} logins have failed. Try again in a minute.")
        # Counted in advance, or many at once would all get through.
        self._failures[address] += 1
        if (await self.of_token(secret)).role is not TokenRole.USER:
            raise ForbiddenError("that is a worker's token. Log in with one made with `--role user`.")
        self._failures[address] -= 1
        return await run_in_threadpool(self._database.change, tokens.add_login, secret, LOGIN_LIFE)

    async def log_out(self, secret: str) -> None:
        await run_in_threadpool(self._database.change, tokens.end_login, secret)

    async def _refresh(self, since: float) -> None:
        """One query serves all the requests that wait for it."""
        if self._read_at < since:
            async with self._reading:
                if self._read_at < since:
                    began = time.monotonic()
                    self._valid = await run_in_threadpool(self._database.query, tokens.valid_tokens)
                    self._read_at = began
