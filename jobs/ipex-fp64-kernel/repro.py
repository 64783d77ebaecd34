"""One training step of a small f32 network that IPEX has optimized."""

import intel_extension_for_pytorch as ipex
import torch
from torch import nn

torch.manual_seed(0)
net = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.Flatten(), nn.Linear(8 * 6 * 6, 1)).to("xpu")
net, optimizer = ipex.optimize(net, optimizer=torch.optim.SGD(net.parameters(), lr=0.01), dtype=torch.float32)

loss = net(torch.rand(4, 3, 8, 8).to("xpu")).square().mean()
loss.backward()
optimizer.step()
print("loss", loss.item())
