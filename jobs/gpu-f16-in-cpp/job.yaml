name: f16-in-cpp
command: cmake -S . -B build && cmake --build build && build/repro score_head.xml {device}
files: [CMakeLists.txt, main.cpp, before_2024_3.hpp, score_head.xml]
openvino: [2023.1.0, 2023.2.0, 2023.3.0, 2024.0.0, 2026.5.1]
device: virtual-arc-a770
precision: f16
