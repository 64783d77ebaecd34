name: softmax-speed
script: repro.py
openvino: 2024.2..2024.5
check: speed
precision: f32
config: {INFERENCE_NUM_THREADS: 1}
env: {ONEDNN_MAX_CPU_ISA: AVX2}
