"""On Windows, counts inferences on the CPU, sees those that make NaN, and skips those that must not run."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from . import witness
from .journal import STAGE_TAG
from .observer import Observer
from .patching import Function, around

_FLOATS = ("f16", "bf16", "f32", "f64")


def hook_requests(observer: Observer, api: ModuleType) -> None:
    inferences = _Inferences(observer)
    around(api.CompiledModel, "create_infer_request")(inferences.run)
    around(api.InferRequest, "infer")(inferences.infer)
    for owner in (api.InferRequest, api.AsyncInferQueue):
        around(owner, "start_async")(inferences.start)
        for name in ("wait", "wait_for", "wait_all"):
            around(owner, name)(inferences.wait)


class _Inferences:
    def __init__(self, observer: Observer) -> None:
        self._journal, self._header = observer.journal, observer.journal.header
        self._skips = observer.request.compile_only
        self._finds_nan = any(witness.in_python().rules("find-nan"))

    def run(self, original: Function, *args: Any, **kwargs: Any) -> Any:
        self._header.inferring += 1
        try:
            return original(*args, **kwargs)
        except RuntimeError as error:
            vars(error).setdefault(STAGE_TAG, "infer")
            raise
        finally:
            self._header.inferring -= 1

    def infer(self, original: Function, request: Any, *args: Any, **kwargs: Any) -> Any:
        if self._skips:
            witness.in_python().before_inference(False)
            for tensor in request.output_tensors:
                if tensor.size and tensor.element_type.get_type_name() != "string":
                    tensor.data[...] = 0
            return request.results
        results = self.run(original, request, *args, **kwargs)
        self._finished(request, request, finite_at_start=True)
        return results

    def start(self, original: Function, holder: Any, *args: Any, **kwargs: Any) -> None:
        """`holder` is a request, or a queue of them."""
        if self._skips:
            witness.in_python().before_inference(True)
        number = self.run(holder.get_idle_request_id) if hasattr(holder, "wait_all") else None
        # The last one was never waited for, but a callback may have told the repro that it ended.
        self._collect(holder, number)
        self.run(original, holder, *args, **kwargs)
        self._header.pending += 1
        # A running request hides its tensors, so these are the arrays that the repro gave.
        _pending(holder)[number] = _are_finite(args[0] if args else kwargs.get("inputs"))

    def wait(self, original: Function, holder: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            ended = self.run(original, holder, *args, **kwargs)
        except RuntimeError:
            self._header.pending -= len(_pending(holder))
            _pending(holder).clear()
            raise
        for number in list(_pending(holder)) if ended is not False else ():
            self._collect(holder, number)
        return ended

    def _collect(self, holder: Any, number: int | None) -> None:
        finite = _pending(holder).pop(number, None)
        if finite is not None:
            self._header.pending -= 1
            self._finished(holder, holder if number is None else holder[number], finite_at_start=finite)

    def _finished(self, holder: Any, request: Any, *, finite_at_start: bool) -> None:
        self._journal.succeeded()
        self._header.inferences += 1
        if not self._finds_nan:
            return
        import numpy as np

        try:
            if not any(np.isnan(values).any() for values in _floats(request.output_tensors)):
                return
            finite = finite_at_start and all(np.isfinite(one).all() for one in _floats(request.input_tensors))
            if finite and not hasattr(holder, "_farm_poisoned"):
                self._header.nan_inferences += 1
            elif request.query_state():
                # A NaN that was fed in stays in the state, and comes out of later inferences too.
                holder._farm_poisoned = True
        except RuntimeError:
            pass  # The request is running again.


def _pending(holder: Any) -> dict[int | None, bool]:
    """For each inference that was not seen to end, whether it began with finite inputs."""
    pending: dict[int | None, bool] = vars(holder).setdefault("_farm_pending", {})
    return pending


def _floats(tensors: list[Any]) -> list[Any]:
    from .tensors import values_of

    return [values_of(tensor) for tensor in tensors if tensor.element_type.get_type_name() in _FLOATS]


def _are_finite(inputs: Any) -> bool:
    import numpy as np

    if isinstance(inputs, (dict, list, tuple)):
        return all(map(_are_finite, inputs.values() if isinstance(inputs, dict) else inputs))
    if hasattr(inputs, "element_type"):
        return _are_finite(_floats([inputs]))
    is_float = isinstance(inputs, float) or (isinstance(inputs, np.ndarray) and inputs.dtype.kind == "f")
    return not is_float or bool(np.isfinite(inputs).all())
