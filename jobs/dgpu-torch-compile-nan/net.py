"""A ResNet-50 with seeded weights, so that the cell needs no network.

The report used trained weights. If these show nothing, put a state dict beside this file and load it.
"""

import torch
from torchvision.models import resnet50


def build():
    torch.manual_seed(0)
    net = resnet50(weights=None)
    # Untrained batch norms let the values grow with depth, and an f16 overflow would pass for the bug.
    with torch.no_grad():
        for _ in range(30):
            net(torch.rand(2, 3, 224, 224))
    return net.eval(), (torch.rand(1, 3, 224, 224),)
