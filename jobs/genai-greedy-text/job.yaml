# GenAI follows each column. The script's "GPU" means the cell's device.
name: genai-greedy-text
script: repro.py
check: stdout
packages: [openvino-genai]
openvino: [2025.4.1, 2026.2.1, 2026.4.1]
device: [cpu, virtual-iris-xe]
precision: f32
prepare:
  script: export.py
  openvino: 2025.4.1  # The oldest column, so that every column can read the model.
  packages: {optimum-intel: 1.27.0, openvino-tokenizers: any, torch: any}
network: true
