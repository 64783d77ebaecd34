"""Two Linear layers with a dynamic batch, converted and quantized to INT8."""

import nncf
import numpy as np
import openvino as ov
import torch

torch.manual_seed(0)
net = torch.nn.Sequential(torch.nn.Linear(512, 256), torch.nn.ReLU(), torch.nn.Linear(256, 16)).eval()
model = ov.convert_model(net, example_input=torch.zeros(1, 512), input=[-1, 512])
samples = list(np.random.RandomState(0).randn(32, 1, 512).astype(np.float32))
ov.save_model(nncf.quantize(model, nncf.Dataset(samples), subset_size=len(samples)), "int8.xml")
