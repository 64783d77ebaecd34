name: silent-fallback
script: repro.py
openvino: [2024.2, 2025.4.1, 2026.5.1]
packages: {torch: any}
