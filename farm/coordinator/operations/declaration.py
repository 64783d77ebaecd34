"""How an operation is declared.

Each operation is written once. The CLI calls it directly on this machine, or through HTTP with FARM_URL,
and the API's routes are made from the same declarations.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Concatenate, Generic, Literal, ParamSpec, TypeVar

if TYPE_CHECKING:
    from farm.coordinator.coordinator import Coordinator
    from farm.store.store import Store

P = ParamSpec("P")
R = TypeVar("R")
Verb = Literal["GET", "POST", "DELETE"]


@dataclass(frozen=True)
class Operation(Generic[P, R]):
    """Parameters named in the path go there, a Record is the body, and the rest form the query."""

    verb: Verb
    path: str
    function: Callable[Concatenate["Coordinator", P], R]
    public: bool
    """Documented, and so promised. The others serve the `farm` command of the same release."""

    def __call__(self, coordinator: "Coordinator", /, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(coordinator, *args, **kwargs)


def operation(
    verb: Verb, path: str, *, public: bool = False
) -> Callable[[Callable[Concatenate["Coordinator", P], R]], Operation[P, R]]:
    return lambda function: Operation(verb, path, function, public)


def store_operation(
    verb: Verb, path: str, *, public: bool = False
) -> Callable[[Callable[Concatenate["Store", P], R]], Operation[P, R]]:
    """Declares an operation that needs only the store."""

    def declare(function: Callable[Concatenate["Store", P], R]) -> Operation[P, R]:
        def on_store(coordinator: "Coordinator", /, *args: P.args, **kwargs: P.kwargs) -> R:
            return function(coordinator.store, *args, **kwargs)

        return Operation(verb, path, wraps(function)(on_store), public)

    return declare
