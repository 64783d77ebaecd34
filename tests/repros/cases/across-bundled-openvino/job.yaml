name: across-bundled-openvino
script: repro.py
packages: {onnxruntime-openvino: [1.23.0, 1.24.1]}
across: onnxruntime-openvino
