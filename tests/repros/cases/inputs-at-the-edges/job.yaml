name: inputs-at-the-edges
model: divide.xml
openvino: [2024.2, 2026.5.1]
variants:
  divide: {}
  scatter: {model: scatter.xml}
  gather: {model: gather.xml}
