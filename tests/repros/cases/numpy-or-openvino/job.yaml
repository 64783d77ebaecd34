name: numpy-or-openvino
script: repro.py
openvino: [2024.3.0, 2024.4.0]
variants:
  promotion: {args: [promotion]}
  repr: {args: [repr]}
  version: {args: [version]}
  both: {args: [promotion, version]}
