"""How operations travel over HTTP. The API and its client both read it here, so they cannot disagree."""

import importlib
import inspect
import pkgutil
import re
from dataclasses import dataclass
from typing import Any, get_args

from farm.coordinator import operations
from farm.coordinator.operations.declaration import Operation
from farm.records.base import Record

PATH_PARAMETER = re.compile(r"\{(\w+)\}")


@dataclass(frozen=True)
class Route:
    signature: inspect.Signature
    """The operation's own, without the coordinator."""
    in_path: tuple[str, ...]
    in_body: tuple[str, ...]
    """One record is the body. Several are the members of an object."""
    in_query: tuple[str, ...]


def route_of(operation: Operation[..., Any]) -> Route:
    signature = inspect.signature(operation.function, eval_str=True)
    _, *parameters = signature.parameters.values()
    in_path = tuple(PATH_PARAMETER.findall(operation.path))
    in_body = tuple(one.name for one in parameters if _holds_records(one.annotation))
    in_query = tuple(one.name for one in parameters if one.name not in in_path + in_body)
    return Route(signature.replace(parameters=parameters), in_path, in_body, in_query)


def all_operations() -> list[Operation[..., Any]]:
    """Those with fewer parameters in their path come first, so that `/runs/{run}` hides no `/runs/word`."""
    found = {
        value: None
        for module in pkgutil.iter_modules(operations.__path__, f"{operations.__name__}.")
        for value in vars(importlib.import_module(module.name)).values()
        if isinstance(value, Operation)
    }
    return sorted(found, key=lambda one: one.path.count("{"))


def _holds_records(annotation: Any) -> bool:
    if inner := get_args(annotation):
        return any(map(_holds_records, inner))
    return isinstance(annotation, type) and issubclass(annotation, Record)
