"""Runs a torch module through OpenVINO, by conversion or by torch.compile, and against eager."""

from __future__ import annotations

import copy
import importlib
import importlib.util
import os
import random
import sys
from typing import Any, Mapping, Sequence

import numpy as np

from .arrays import expected_outputs, given_inputs, save_arrays
from .checking import Checker
from .comparison import ComparedOutput, differs, measured, rounding_step, sensitivities
from .made_up import TYPICAL, InputSet, OpenInput, input_set
from .memory import sample_repetitions
from .model_runner import Runner, in_bursts, ports_of
from .observer import Observer
from .ports import Port, is_static, reshaped, shapes_asked, shared_out
from .request import Obstacle, Request


def run_torch(observer: Observer) -> None:
    request, journal = observer.request, observer.journal
    runner = Runner(observer)
    with journal.during("import"):
        torch = importlib.import_module("torch")
    net = _Net(observer, torch)
    with torch.no_grad():
        generator = torch.get_rng_state()
        with journal.during("build"):
            eager = net.results(net.call(net.module))
        net.draws_random_numbers = not torch.equal(generator, torch.get_rng_state())
        if request.repro["via"] == "convert":
            _by_conversion(observer, runner, net, eager)
        else:
            _by_compilation(observer, net, eager)


class _Net:
    """The repro's module, with the inputs that this cell gives it."""

    def __init__(self, observer: Observer, torch: Any) -> None:
        self.torch = torch
        self.draws_random_numbers = False
        self._tree = importlib.import_module("torch.utils._pytree")
        self.module, example = _build(observer, torch)
        if not isinstance(example, Mapping):
            example = tuple(example) if isinstance(example, (tuple, list)) else (example,)
        self._leaves, self._structure = self._tree.tree_flatten(example)
        self._places = [place for place, leaf in enumerate(self._leaves) if torch.is_tensor(leaf)]
        observer.journal.enter("inputs")
        given = self.results(example)
        names = _argument_names(self.module, example, len(given))
        ports = [
            Port(own, one.values.dtype.name, tuple(zip(one.values.shape, one.values.shape)))
            for own, one in zip(names, given)
        ]
        self.shapes = shapes_asked(observer.request.shape, ports)
        observer.journal.note(shape=shared_out(observer.request.shape, ports))
        self.ports = reshaped(ports, self.shapes)
        chosen = given_inputs(observer.request, [port._replace(shape=None) for port in ports])
        self.made_up = _made_up(observer.request, self.ports, given, chosen)
        chosen.update((one.place, one.values()) for one in self.made_up.inputs)
        for number, values in chosen.items():
            place = self._places[number]
            self._leaves[place] = torch.from_numpy(values).to(self._leaves[place].dtype)
        observer.journal.enter("run")

    def example(self, feed: Sequence[Any] = ()) -> Any:
        """A copy, since a module may change its inputs in place. `feed` gives its tensors other values."""
        leaves = [
            leaf.detach().clone() if self.torch.is_tensor(leaf) else copy.copy(leaf) for leaf in self._leaves
        ]
        for place, values in zip(self._places, feed):
            leaves[place] = self.torch.from_numpy(values).to(leaves[place].dtype)
        return self._tree.tree_unflatten(leaves, self._structure)

    def call(self, function: Any, feed: Sequence[Any] = ()) -> Any:
        example = self.example(feed)
        return function(**example) if isinstance(example, Mapping) else function(*example)

    def results(self, value: Any, name: str | None = None) -> list[ComparedOutput]:
        """The tensors in a nest of tuples and dicts, in order."""
        if isinstance(value, Mapping):
            return [one for key, inner in value.items() for one in self.results(inner, str(key))]
        if isinstance(value, (tuple, list)):
            return [one for inner in value for one in self.results(inner)]
        if not self.torch.is_tensor(value):
            return []
        dtype = str(value.dtype).rpartition(".")[2]
        tensor = value.detach().cpu()
        values = (tensor.float() if dtype == "bfloat16" else tensor).numpy().copy()
        return [ComparedOutput((name,) if name else (), dtype, values)]


def _made_up(
    request: Request, ports: Sequence[Port], examples: Sequence[ComparedOutput], given: Mapping[int, Any]
) -> InputSet:
    """Values for the inputs whose examples do not fit the job's `shape`."""
    unfit = [n for n, port in enumerate(ports) if n not in given and not port.fits(examples[n].values.shape)]
    if unfit and request.expect and not request.expects_reference:
        raise Obstacle(
            f"the example for the input {ports[unfit[0]].title} does not fit `shape`. With `expect`, "
            "give it in `inputs`: made-up values would not lead to those outputs"
        )
    # The module runs on them in torch first, which shows that they are valid.
    return input_set(TYPICAL, [OpenInput(number, ports[number], number) for number in unfit]).without("size")


def _build(observer: Observer, torch: Any) -> tuple[Any, Any]:
    file, function = observer.request.repro["file"], observer.request.repro["function"]
    path = observer.request.path(file)
    spec = importlib.util.spec_from_file_location(os.path.splitext(os.path.basename(path))[0], path)
    if spec is None or spec.loader is None or not os.path.isfile(path):
        raise Obstacle(f"{file} is not a Python file among the job's files")
    sys.path.insert(0, os.path.dirname(path))
    sys.argv = [path]
    source = importlib.util.module_from_spec(spec)
    sys.modules.setdefault(spec.name, source)
    for seed in (random.seed, np.random.seed, torch.manual_seed):
        seed(0)
    with observer.journal.during("build"):
        spec.loader.exec_module(source)
        if not callable(getattr(source, function, None)):
            raise Obstacle(f"{file} has no function {function}")
        built = getattr(source, function)()
    if not (isinstance(built, (tuple, list)) and len(built) == 2 and isinstance(built[0], torch.nn.Module)):
        raise Obstacle(f"{file}:{function} must return a torch.nn.Module and its example inputs")
    return built[0].eval(), built[1]


def _argument_names(module: Any, example: Any, count: int) -> list[tuple[str, ...]]:
    """Where each argument is one tensor, `shape` and `inputs` may call it by the name in `forward`."""
    import inspect

    names = list(example if isinstance(example, Mapping) else inspect.signature(module.forward).parameters)
    if len(example) != count or len(names) < count:
        return [()] * count
    return [(name,) for name in names[:count]]


def _by_conversion(observer: Observer, runner: Runner, net: _Net, eager: Sequence[ComparedOutput]) -> None:
    with observer.journal.during("convert"):
        model = runner.api.convert_model(net.module, example_input=net.example())
    order = _order([port.names for port in ports_of(model)], [port.names for port in net.ports], "inputs")
    runner.reshape(model, {place: net.shapes[n] for place, n in enumerate(order) if n in net.shapes})
    runner.note_quantization(model)
    compiled = runner.compile(model)
    if observer.request.compile_only:
        runner.finish()
        return
    inputs = net.results(net.example())
    feed = [inputs[number].values for number in order]
    if observer.request.keep_outputs:
        _keep(observer, runner.infer(model, compiled, feed))
        runner.finish()
        return
    names = runner.output_names(model)
    expected = expected_outputs(observer.request, names) or {
        place: eager[n].values
        for place, n in enumerate(_order(names, [one.names for one in eager], "outputs"))
    }
    Checker(observer, runner, model, compiled).check(feed, expected, net.made_up)
    runner.finish_after_leak_check(model, compiled, feed)


def _keep(observer: Observer, results: Sequence[ComparedOutput]) -> None:
    observer.journal.enter("compare")
    save_arrays(observer.request.reference, [one.names for one in results], [one.values for one in results])
    observer.journal.note(outputs=measured(results, {}))


def _order(converted: Sequence[Sequence[str]], original: Sequence[Sequence[str]], side: str) -> list[int]:
    """For each port of the converted model, its position among torch's."""
    by_name = [[n for n, names in enumerate(original) if set(names) & set(own)] for own in converted]
    if all(len(matches) == 1 for matches in by_name):
        return [matches[0] for matches in by_name]
    if len(converted) != len(original):
        raise Obstacle(
            f"the converted model has {len(converted)} {side} and the module {len(original)} tensors, "
            f"so farm cannot pair them. Make the module's {side} plain tensors"
        )
    return list(range(len(original)))


def _by_compilation(observer: Observer, net: _Net, eager: Sequence[ComparedOutput]) -> None:
    request, journal = observer.request, observer.journal
    with journal.during("import"):
        importlib.import_module("openvino.torch")
    dynamic = not all(map(is_static, net.shapes.values()))

    with journal.during("convert"):
        options = {"device": request.plugin}
        compiled = net.torch.compile(net.module, backend="openvino", dynamic=dynamic, options=options)

    def infer(feed: Sequence[Any] = ()) -> Any:
        with journal.during("convert"):
            return net.call(compiled, feed)

    results = net.results(infer())
    journal.enter("compare")
    if not journal.noted("torch_ran"):
        journal.note(fell_back=journal.noted("fell_back") or "")
        return
    if request.keep_outputs:
        _keep(observer, results)
        return
    expected = expected_outputs(request, [result.names for result in results])
    outputs = measured(results, expected or {number: one.values for number, one in enumerate(eager)})
    step = rounding_step(journal.noted("precision"))
    if any(differs(output, step) for output in outputs):
        feed = [one.values for one in net.results(net.example())]
        found = sensitivities(lambda other: net.results(infer(other)), feed, results, step)
        for output, sensitivity in zip(outputs, found):
            output.update(sensitivity._asdict(), random=net.draws_random_numbers)
    journal.note(outputs=outputs, input_sets=[net.made_up.as_json()] if net.made_up.inputs else [])
    if request.leak:
        sample_repetitions(journal, in_bursts(infer), request.timeout)
