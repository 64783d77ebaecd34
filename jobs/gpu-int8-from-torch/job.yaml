# Quantize once, with the NNCF that matches that OpenVINO, then test the result on every version.
name: int8-from-torch
prepare:
  script: quantize.py
  openvino: 2024.2
  packages: {nncf: 2.11.0, torch: any}
model: int8.xml
openvino: 2024.2..2024.3
device: virtual-max-1100
