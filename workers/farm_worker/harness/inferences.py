"""What Python's inferences need beside the native witness: their errors, their time and their memory."""

from __future__ import annotations

import functools
import time
from types import ModuleType
from typing import Any, Callable

from .journal import Journal
from .observer import Observer
from .patching import Function, around

_TIMED_INFERENCES = 10


def hook_inferences(observer: Observer, api: ModuleType) -> None:
    routes = [
        *((api.InferRequest, name) for name in ("infer", "start_async", "wait", "wait_for")),
        *((api.AsyncInferQueue, name) for name in ("start_async", "wait_all")),
    ]
    if observer.request.timed:
        _time_the_first(observer, api)
    for owner, name in routes:
        setattr(owner, name, _with_errors_recorded(observer.journal, getattr(owner, name)))
        if observer.request.leak:
            around(owner, name)(functools.partial(_sample_after, observer))


def _with_errors_recorded(journal: Journal, original: Function) -> Function:
    """As `Journal.during`, at a cost that a loop of small inferences does not notice."""

    @functools.wraps(original)
    def call(*args: Any, **kwargs: Any) -> Any:
        try:
            # `**` copies even an empty dictionary.
            return original(*args, **kwargs) if kwargs else original(*args)
        except BaseException as error:
            journal.raised_during("infer", error)
            raise

    return call


def _sample_after(observer: Observer, original: Function, *args: Any, **kwargs: Any) -> Any:
    header = observer.journal.header
    before = header.inferences
    result = original(*args, **kwargs)
    with observer.journal.own_work():
        for _ in range(header.inferences - before):
            observer.sampler.tick()
    return result


def _time_the_first(observer: Observer, api: ModuleType) -> None:
    """For `check: speed`, the repro's first inference on the cell's device is the one that is measured."""
    journal, infer = observer.journal, api.InferRequest.infer

    def time_and_end(run: Callable[[], object], *, already: tuple[float, ...] = ()) -> None:
        import timeit

        times = timeit.repeat(run, number=1, repeat=_TIMED_INFERENCES - len(already))
        journal.end(
            timing={"latency": min(*times, *already), "compile": observer.compile_seconds}, stopped=True
        )

    @around(api.InferRequest, "infer")
    def _(original: Function, *args: Any, **kwargs: Any) -> Any:
        before, began = journal.header.inferences, time.perf_counter()
        results = original(*args, **kwargs)
        if journal.header.inferences != before:
            time_and_end(lambda: original(*args, **kwargs), already=(time.perf_counter() - began,))
        return results

    def start(original: Function, holder: Any, inputs: Any = None, *args: Any, **kwargs: Any) -> None:
        request = holder[holder.get_idle_request_id()] if isinstance(holder, api.AsyncInferQueue) else holder
        before = journal.header.inferences
        original(holder, inputs, *args, **kwargs)
        request.wait()
        if journal.header.inferences != before:
            time_and_end(lambda: infer(request, inputs))

    around(api.InferRequest, "start_async")(start)
    around(api.AsyncInferQueue, "start_async")(start)
