"""A lab in which nothing runs and nothing is fetched: its builds and observations are made up."""

from farm.coordinator.coordinator import Coordinator
from farm.coordinator.worker_state import WorkerState
from farm.job.read.job_file import load_job
from farm.records.graph import Graph, Input, Node
from farm.records.observation import Ending, Fallback, Observation, Output, SuitePart
from farm.records.setup import CUT_MODEL, REFERENCE, Precision
from farm.records.timing import OBVIOUS_PAIRS, Pair, Timing
from tests.support.fleets import HOST, HandFleet
from tests.support.jobs import OLD, SYSTEM, ListedCatalogue, gpu, host
from tests.support.records import RAN, raising, seen

MACHINE = host(gpu("virtual-arc-a770", drivers=(SYSTEM, OLD)), name=HOST.name)
CAUSE = "ScatterUpdate node with name 'a' do not support scalar input"
FILES = {
    "repro.py": "import openvino\n",
    "net.py": "def build(): ...\n",
    "make.py": "open('made.txt', 'w')\n",
    "net.xml": '<net name="net" version="11"><layers/></net>\n',
    "net.bin": "weights\n",
}
JOBS = {
    "script": "script: repro.py\nargs: [--fast]\nopenvino: 2024.0..2024.3\nbug: scalar input\nissue: text",
    "model": "model: net.xml\nopenvino: [2024.2, 2024.3]\nshape: '1,8'\ntolerance: {y: 0.01}\nconfig: {A: b}",
    "torch": "torch: net.py:build\nvia: compile\nopenvino: latest\npackages: {nncf: 2.11.0}\npython: 3.11",
    "command": "command: ./try {device}\nopenvino: none\nprepare: {script: make.py}\nenv: {A: b}\nmemory: 1G",
    "drivers": "script: repro.py\nopenvino: 2024.2\ndevice: virtual-arc-a770\ndriver: all\nbug: {regex: a+b}",
    "suite": "pytest: repro.py\nopenvino: [2024.2, 2024.3]",
    "speed": "script: repro.py\nsets: [{openvino: 2024.0}, {openvino: 2024.2}]\ncheck: speed",
}
_NODES = (Node(name="a", type="Relu", passable=True), Node(name="b", type="ScatterUpdate", producers=(0,)))


class ImaginedCatalogue(ListedCatalogue):
    warnings = ()
    published = None
    """How many of the nightlies there are so far."""

    def nightlies(self):
        return super().nightlies()[: self.published]

    def refresh(self):
        pass


class ImaginedFleet(HandFleet):
    def hosts(self, virtual):
        return [MACHINE]

    def ready_workers(self):
        return [WorkerState(MACHINE)]

    def tend(self):
        pass

    def observe(self, work):
        """Models and scripts fail from 2024.3 to 2026.5, and again from the third nightly."""
        setup, build = work.setup, work.setup.environment.openvino
        version = build.version if build else ""
        broken = "2024.3" <= version < "2026.6" or version >= "2026.6.0.dev20261203"
        if setup.target.driver == OLD:
            return seen(ending=Ending.SIGNALLED, exit_code=None, signal="SIGSEGV", crash_library="libigc.so")
        match setup.repro.kind:
            case "reference":
                return seen(artifacts={REFERENCE: self._file("outputs")})
            case "prepare":
                return seen(artifacts={"made.txt": self._file("made")})
            case "pytest":
                second = raising(CAUSE) if broken else seen()
                parts = (
                    SuitePart(names=("repro.py::a",), seen=seen()),
                    SuitePart(names=("repro.py::b",), seen=second),
                )
                return seen(parts=parts)
            case "cut":
                return self._cut(setup.repro.cut)
            case "torch":
                return seen(witness=RAN.model_copy(update={"fallback": Fallback(total=True, error="no op")}))
            case "command" if not work.attempt % 2:
                return Observation(fault="the disk is full")
            case "model" | "script" if broken and setup.precision is not Precision.F32:
                return raising(CAUSE, log=self._file(f"compiling\nRuntimeError: {CAUSE}\n"))
            case "model":
                return seen(outputs=(Output(names=("y",), dtype="float32", shape=(1,), expected_shape=(1,)),))
        if setup.baseline:
            pair = Pair(baseline=Timing(latency=0.01, compile=0.1), own=Timing(latency=0.03, compile=0.1))
            return seen(pairs=(pair,) * OBVIOUS_PAIRS)
        return seen()

    def _cut(self, cut):
        if cut is None:
            inputs = (Input(name="x", static=True, sizes=(1, 8)),)
            return seen(graph=Graph(operations=len(_NODES), inputs=inputs, nodes=_NODES))
        return seen(graph=Graph(operations=len(cut.kept)), artifacts={CUT_MODEL: self._file(repr(cut))})

    def _file(self, text):
        return self.coordinator.store.files.add_text(text)


def imagined_coordinator(settings, fleet=ImaginedFleet, **options):
    coordinator = Coordinator(settings, fleet, **options)
    coordinator.catalogue = ImaginedCatalogue()
    return coordinator


def stored_jobs(coordinator, folder):
    """JOBS, loaded from files that it writes into the folder and sends to the coordinator."""
    for name, text in (FILES | {f"{name}.yaml": text for name, text in JOBS.items()}).items():
        (folder / name).write_text(text)
    loaded = {name: load_job(folder / f"{name}.yaml", confined=True) for name in JOBS}
    for one in loaded.values():
        for path in one.paths.values():
            coordinator.store.files.add(path)
    return {name: one.job for name, one in loaded.items()}
