"""Hooks every route to an inference. Each ends in InferRequest or AsyncInferQueue."""

from __future__ import annotations

import contextlib
from types import ModuleType
from typing import Any, Callable, Iterator, Mapping

import numpy as np

from .compile_only import InferenceGuard
from .observer import Observer
from .patching import around
from .tensors import values_of

Method = Callable[..., Any]
_ON_DEVICE = "_farm_on_device"
_PENDING = "_farm_pending"
"""On a request or queue: whether the inputs were finite, for each inference that has not been seen to end."""
_POISONED = "_farm_poisoned"


def mark_on_device(compiled: Any) -> None:
    setattr(compiled, _ON_DEVICE, True)


def hook_inferences(observer: Observer, api: ModuleType) -> None:
    _pass_marks_on(api)
    guard = InferenceGuard(observer) if observer.request.compile_only else None
    _hook_requests(observer, guard, api.InferRequest)
    _hook_queues(observer, guard, api.AsyncInferQueue)


def _on_device(holder: Any) -> bool:
    return getattr(holder, _ON_DEVICE, False)


def _pass_marks_on(api: ModuleType) -> None:
    def to_result(original: Method, source: Any, *args: Any) -> Any:
        result = original(source, *args)
        setattr(result, _ON_DEVICE, _on_device(source))
        return result

    def to_each(original: Method, queue: Any) -> Iterator[Any]:
        return (queue[number] for number in range(len(queue)))

    def to_self(original: Method, new: Any, *args: Any, **kwargs: Any) -> None:
        original(new, *args, **kwargs)
        setattr(new, _ON_DEVICE, any(map(_on_device, (*args, *kwargs.values()))))

    around(api.CompiledModel, "create_infer_request")(to_result)
    around(api.AsyncInferQueue, "__getitem__")(to_result)
    around(api.AsyncInferQueue, "__iter__")(to_each)
    if "get_compiled_model" in vars(api.InferRequest):
        around(api.InferRequest, "get_compiled_model")(to_result)
    for made in (api.CompiledModel, api.InferRequest, api.AsyncInferQueue):
        around(made, "__init__")(to_self)


def _hook_requests(observer: Observer, guard: InferenceGuard | None, request_class: Any) -> None:
    journal = observer.journal

    @around(request_class, "infer")
    def _infer(original: Method, request: Any, *args: Any, **kwargs: Any) -> Any:
        if _on_device(request):
            if guard:
                return guard.skip(request)
            if observer.request.timed:
                observer.time_and_end(lambda: original(request, *args, **kwargs))
        with journal.during("infer"):
            results = original(request, *args, **kwargs)
        journal.succeeded()
        if _on_device(request):
            _settle(observer, request, finite_at_start=True)
        return results

    @around(request_class, "start_async")
    def _start(original: Method, request: Any, *args: Any, **kwargs: Any) -> None:
        if guard and _on_device(request):
            guard.stop()
        # It was never waited for, but a callback may have told the repro that it ended.
        _collect(observer, request, 0, request)
        _launch(
            observer, request, 0, request, _inputs(args, kwargs), lambda: original(request, *args, **kwargs)
        )

    def wait(original: Method, request: Any, *args: Any, **kwargs: Any) -> Any:
        with journal.during("infer"):
            ended = original(request, *args, **kwargs)
        if ended is not False:
            _collect(observer, request, 0, request)
        return ended

    around(request_class, "wait")(wait)
    around(request_class, "wait_for")(wait)

    @around(request_class, "cancel")
    def _cancel(original: Method, request: Any) -> None:
        if vars(request).pop(_PENDING, None):
            journal.finish("infer")
        original(request)


def _hook_queues(observer: Observer, guard: InferenceGuard | None, queue_class: Any) -> None:
    @around(queue_class, "start_async")
    def _start(original: Method, queue: Any, *args: Any, **kwargs: Any) -> None:
        if guard and _on_device(queue):
            guard.stop()
        with observer.journal.during("infer"):
            number = queue.get_idle_request_id()
        request = queue[number]
        _collect(observer, queue, number, request)
        _launch(
            observer, queue, number, request, _inputs(args, kwargs), lambda: original(queue, *args, **kwargs)
        )

    @around(queue_class, "wait_all")
    def _wait_all(original: Method, queue: Any) -> None:
        with observer.journal.during("infer"):
            original(queue)
        for number in list(vars(queue).get(_PENDING, ())):
            _collect(observer, queue, number, queue[number])


def _inputs(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return args[0] if args else kwargs.get("inputs")


def _launch(observer: Observer, holder: Any, number: int, request: Any, inputs: Any, start: Method) -> None:
    if observer.request.timed and _on_device(request):
        request.infer(inputs)
    # By the time it is seen to end, the repro may have put the next inputs in the same memory.
    finite = _on_device(request) and (_all_finite(inputs) if inputs is not None else _inputs_finite(request))
    with observer.journal.during("infer"):
        start()
    pending = vars(holder).setdefault(_PENDING, {})
    if number not in pending:
        observer.journal.begin("infer")
    pending[number] = finite


def _collect(observer: Observer, holder: Any, number: int, request: Any) -> None:
    finite = vars(holder).get(_PENDING, {}).pop(number, None)
    if finite is not None:
        observer.journal.finish("infer")
        observer.journal.succeeded()
        if _on_device(request):
            _settle(observer, request, finite_at_start=finite)


def _settle(observer: Observer, request: Any, *, finite_at_start: bool) -> None:
    made_nan = False
    # Tensors in device memory, or of a request that is busy again, cannot be read. They earn no blame.
    with contextlib.suppress(Exception):
        if any(np.isnan(values).any() for values in _floats(request.output_tensors)):
            made_nan = finite_at_start and _inputs_finite(request) and not hasattr(request, _POISONED)
            if not made_nan and request.query_state():
                setattr(request, _POISONED, True)
    with observer.journal.own_work():
        observer.inferred(made_nan=made_nan)


def _inputs_finite(request: Any) -> bool:
    with contextlib.suppress(Exception):
        return _all_finite(list(request.input_tensors))
    return False


def _all_finite(inputs: Any) -> bool:
    if isinstance(inputs, Mapping):
        inputs = list(inputs.values())
    if isinstance(inputs, (list, tuple)):
        return all(map(_all_finite, inputs))
    with contextlib.suppress(Exception):
        arrays = _floats([inputs]) if hasattr(inputs, "element_type") else [np.asarray(inputs)]
        return all(array.dtype.kind != "f" or np.isfinite(array).all() for array in arrays)
    return False


def _floats(tensors: Any) -> list[Any]:
    wanted = ("f32", "f16", "bf16", "f64")
    return [values_of(one) for one in tensors if one.size and one.element_type.get_type_name() in wanted]
