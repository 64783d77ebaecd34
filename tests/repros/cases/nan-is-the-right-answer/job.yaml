script: repro.py
openvino: 2024.6
variants:
  numpy: {args: [numpy]}
  itself: {args: [itself]}
  unchecked: {args: [unchecked]}
