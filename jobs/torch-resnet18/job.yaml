name: resnet18
torch: net.py:build
via: [convert, compile]
openvino: [2024.2, 2025.4.1, 2026.5.1]
precision: f32
packages: {torch: any, safetensors: any}
prepare: {script: fetch.py, openvino: none, packages: {huggingface-hub: any}}
network: true
