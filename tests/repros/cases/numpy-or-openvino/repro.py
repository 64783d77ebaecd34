import sys

import numpy as np
import openvino as ov
import openvino.runtime.opset8 as op

x = op.parameter([4], np.float32)
got = ov.compile_model(ov.Model([op.result(op.relu(x))], [x]), "CPU")(np.ones(4, np.float32))[0]
if "promotion" in sys.argv:
    assert (got[0] + 3.0).dtype == np.float64, "the sum lost precision"
if "repr" in sys.argv:
    assert repr(got[0]) == "np.float32(1.0)", "the output has no type"
if "version" in sys.argv:
    assert ov.get_version().startswith("2024.3"), "OpenVINO itself changed"
