name: property-with-a-fallback
script: repro.py
openvino: [2024.6, 2026.0]
