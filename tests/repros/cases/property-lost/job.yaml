name: property-lost
model: model.onnx
config: {AFFINITY: CORE}
openvino: [2024.6, 2026.0]
