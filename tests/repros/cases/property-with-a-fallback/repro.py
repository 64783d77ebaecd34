"""Sets a property where the release has it, and does without it elsewhere."""

import numpy as np
import openvino as ov

core = ov.Core()
try:
    compiled = core.compile_model("model.onnx", "CPU", {"AFFINITY": "CORE"})
except RuntimeError as error:
    print(error)
    compiled = core.compile_model("model.onnx", "CPU")
compiled(np.ones((2, 8), "f4"))
