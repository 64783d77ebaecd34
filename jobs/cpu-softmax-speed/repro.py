"""Softmax over the first axis of a 256 by 512 tensor."""
import numpy as np

try:
    from openvino import Core, Model, opset8 as ops
except ImportError:
    from openvino.runtime import Core, Model, opset8 as ops

x = ops.parameter([256, 512], np.float32)
compiled = Core().compile_model(Model([ops.softmax(x, 0)], [x]), "CPU")
compiled([np.random.RandomState(0).randn(256, 512).astype(np.float32)])
