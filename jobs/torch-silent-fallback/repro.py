"""With a misspelt property, torch.compile runs the model eagerly, prints right answers and exits 0."""
import openvino.torch
import torch

net = torch.nn.Sequential(torch.nn.Linear(8, 4), torch.nn.ReLU()).eval()
compiled = torch.compile(net, backend="openvino", options={"config": {"PERFORMANCE_HINTS": "LATENCY"}})
x = torch.ones(1, 8)
with torch.no_grad():
    print(torch.allclose(compiled(x), net(x)))
