"""The rules, as the native witness applies them. None of this needs OpenVINO."""

import ctypes
import shutil

import pytest

from farm_worker.attempt.harness_request import write_request
from farm_worker.devices.access import Access
from farm_worker.harness.cpp_source import most_compilations
from farm_worker.harness.request import read_request
from farm_worker.harness.rules import encoded, rules_for
from farm_worker.witness.build import LIBRARY
from tests.support.records import GPU, a_setup

Ask = ctypes.CFUNCTYPE(ctypes.c_bool, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_char_p, ctypes.c_void_p)


@pytest.fixture
def witness(tmp_path):
    """Gives a copy of the library, with the rules for a GPU's cell."""
    (tmp_path / "work").mkdir()
    request = read_request(write_request(a_setup(target=GPU), tmp_path, Access(plugin="GPU")))

    def load(**fields):
        (tmp_path / "rules").write_bytes(encoded(rules_for(request._replace(**fields))))
        library = ctypes.CDLL(shutil.copy(LIBRARY, tmp_path))
        library.farm_redirect.restype = library.farm_find_device.restype = ctypes.c_bool
        library.farm_load_rules(bytes(tmp_path / "rules"))
        return library

    return load


@pytest.mark.parametrize(
    ("name", "fields", "meant"),
    [
        ("GPU", {}, "GPU.1"),
        ("GPU.0", {}, "GPU.1"),
        ("NPU", {}, "GPU.1"),
        ("AUTO:GPU,CPU", {}, "GPU.1"),
        ("", {}, "GPU.1"),
        ("HETERO:NPU,GPU,CPU", {}, "HETERO:GPU.1,CPU"),
        ("MULTI:GPU.0,CPU,GPU.1", {}, "MULTI:GPU.1,CPU"),
        ("BATCH:GPU(4)", {}, "BATCH:GPU.1(4)"),
        ("CPU", {}, None),
        ("HETERO:CPU", {}, None),
        ("GNA", {}, None),
        ("GPUX", {}, None),
        ("HETERO:" + "GPU," * 500, {}, None),
        ("CPU", {"repro": {"kind": "script", "replace_cpu": True}}, "GPU.1"),
        ("NPU", {"own_device": True}, None),
        ("AUTO:NPU,GPU", {"own_device": True}, "GPU.1"),
        ("GPU", {"repro": {"kind": "prepare"}}, None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_which_names_mean_the_cells_device(witness, name, fields, meant):
    result = ctypes.create_string_buffer(512)
    found = witness(**fields).farm_redirect(name.encode(), b"GPU.1", result)
    assert (result.value.decode() if found else None) == meant


@pytest.mark.parametrize(
    ("cards", "picked"),
    [
        ({"GPU.0": {"DEVICE_UUID": "aa"}, "GPU.1": {"DEVICE_UUID": "bb"}}, "GPU.1"),
        ({"GPU": {"DEVICE_PCI_INFO": "{domain: 0 bus: 58 device: 0x0 function: 0}"}}, "GPU"),
        ({"GPU": {"DEVICE_PCI_INFO": "{domain: 0 bus: 0 device: 0x2 function: 0}"}}, None),
        ({"GPU": {"DEVICE_UUID": "aa"}}, None),
        ({"GPU": {"DEVICE_UUID": "00"}}, "GPU"),
        ({"GPU.0": {}, "GPU.1": {}}, None),
        ({}, None),
    ],
)
def test_a_physical_card_is_found_by_its_address_or_uuid_and_never_guessed(witness, cards, picked):
    @Ask
    def ask(_, device, name, answer):
        listed = " ".join(map(str, range(len(cards))))
        value = listed if name == b"AVAILABLE_DEVICES" else cards[device.decode()].get(name.decode())
        ctypes.memmove(answer, f"{value}\0".encode(), len(str(value)) + 1)
        return value is not None

    result = ctypes.create_string_buffer(512)
    found = witness(pci="0000:3a:00.0", uuid="BB").farm_find_device(ask, None, result)
    assert (result.value.decode() if found else None) == picked


@pytest.mark.parametrize(
    ("source", "most"),
    [
        ("#include <a.h>\nint main() { auto c = core.compile_model(m, {}); for (;;) { r.infer(); } }", 1),
        ("int main(int n, char** v) try { if (n) { compile_model(a); } import_model(b); } catch (...) {}", 2),
        ('int main() { // compile_model(a);\n puts("} compile_model("); compile_model(a, "GPU"); }', 1),
        ("int main() { for (int i = 0; i < 2; i++) compile_model(a); }", None),
        ("int main() { for (auto m : all) { compile_model(m); } }", None),
        ("int main() { for (auto m : {a, b}) compile_model(m); }", None),
        ("int main() { for (auto m : {a, b}) { compile_model(m); } }", None),
        ("void run() { compile_model(a); } int main() { run(); run(); }", None),
        ("int main() { auto run = [&] { compile_model(a); }; }", None),
        ("int main() { ov::genai::LLMPipeline pipe(path); }", None),
        ("int main() { compile_model(a); ov::genai::LLMPipeline pipe(path); }", None),
    ],
)
def test_compilations_are_counted_in_cpp_only_where_they_cannot_repeat(source, most):
    assert most_compilations([source]) == most
