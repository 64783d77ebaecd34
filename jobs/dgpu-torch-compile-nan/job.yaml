# Needs a physical discrete GPU, and has not been run on one. A virtual GPU computes nothing,
# so it cannot show a NaN. Without the hardware, `farm submit --dry-run` still checks the job.
#
# Reported with OpenVINO 2024.2.0 and Python 3.10: an image classifier under torch.compile gave
# NaNs on an Arc A770M and sound values on the same machine's integrated GPU. Nothing is raised.
name: torch-compile-nan
torch: net.py:build
via: both
openvino: 2024.2..latest
device: dgpu  # [dgpu, igpu] adds the integrated GPU for comparison
precision: [f16, f32]
packages: {torchvision: any}
