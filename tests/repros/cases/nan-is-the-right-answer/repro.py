import sys

import numpy as np
import openvino as ov
import openvino.runtime.opset13 as ops

x = ops.parameter([4], np.float32)
model = ov.Model([ops.sqrt(x)], [x])
data = np.float32([-1, 0, 1, 4])
got = ov.compile_model(model, "CPU")(data)[0]
if sys.argv[1] == "numpy":
    np.testing.assert_allclose(got, np.sqrt(data), rtol=1e-2)
elif sys.argv[1] == "itself":
    np.testing.assert_allclose(got, ov.compile_model(model, "CPU")(data)[0])
else:
    np.testing.assert_allclose(got[1:], np.sqrt(data[1:]), rtol=1e-2)
