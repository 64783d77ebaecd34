"""GPUs that Intel's OpenCL driver can present with no hardware. They compile kernels and run none."""

import math
from dataclasses import dataclass

from farm.records.hosts import DeviceKind

# Drivers renumbered the architectures after 22.43, so a family goes by several numbers.
_ARCHITECTURES = {
    "skl": ("9.0",),
    "tgllp": ("12.0",),
    "dg1": ("12.0", "12.10"),
    "dg2": ("12.7", "12.55", "12.56"),
    "pvc": ("12.8", "12.60"),
}


@dataclass(frozen=True)
class VirtualGpu:
    model: str
    title: str
    kind: DeviceKind
    family: str
    pci_id: int
    topology: tuple[int, int, int]
    """Slices, subslices in each, and execution units in each of those."""

    @property
    def name(self) -> str:
        return f"virtual-{self.model}"

    @property
    def architectures(self) -> tuple[str, ...]:
        return _ARCHITECTURES.get(self.family, ())

    @property
    def execution_units(self) -> int:
        return math.prod(self.topology)

    @property
    def variables(self) -> dict[str, str]:
        return {
            "NEOReadDebugKeys": "1",
            # Capture to a file. The other modes open a TCP connection to a simulator.
            "SetCommandStreamReceiver": "1",
            "AUBDumpCaptureFileName": "/dev/null",
            "ProductFamilyOverride": self.family,
            "ForceDeviceId": f"{self.pci_id:04X}",
            # Left alone, dg2 and pvc claim a largest work-group of 0.
            "HardwareInfoOverride": "x".join(map(str, self.topology)),
            # pvc would wait for ever for timestamps that nothing writes.
            "EnableTimestampWaitForQueues": "0",
            "EnableTimestampWaitForEvents": "0",
        }


VIRTUAL_GPUS = {
    gpu.name: gpu
    for gpu in (
        VirtualGpu("hd-530", "Intel HD Graphics 530", DeviceKind.IGPU, "skl", 0x1912, (1, 3, 8)),
        VirtualGpu("iris-xe", "Intel Iris Xe Graphics", DeviceKind.IGPU, "tgllp", 0x9A49, (1, 6, 16)),
        VirtualGpu("iris-xe-max", "Intel Iris Xe MAX Graphics", DeviceKind.DGPU, "dg1", 0x4905, (1, 6, 16)),
        VirtualGpu("arc-a380", "Intel Arc A380", DeviceKind.DGPU, "dg2", 0x56A5, (2, 4, 16)),
        VirtualGpu("arc-a770", "Intel Arc A770", DeviceKind.DGPU, "dg2", 0x56A0, (8, 4, 16)),
        VirtualGpu("flex-170", "Intel Data Center GPU Flex 170", DeviceKind.DGPU, "dg2", 0x56C0, (8, 4, 16)),
        VirtualGpu("max-1100", "Intel Data Center GPU Max 1100", DeviceKind.DGPU, "pvc", 0x0BDA, (7, 8, 8)),
    )
}
