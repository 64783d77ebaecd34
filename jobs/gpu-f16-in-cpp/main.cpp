#ifdef NO_HEADERS
#include "before_2024_3.hpp"
#else
#include <openvino/runtime/core.hpp>
#endif

int main(int, char** argv) {
    ov::Core core;
    core.compile_model(std::string(argv[1]), argv[2]).create_infer_request().infer();
}
