// Declares the little of OpenVINO that main.cpp uses, for wheels that hold no headers.
#include <map>
#include <memory>
#include <string>

namespace ov {
struct Any {
    ~Any();
    void* room[8];
};
struct InferRequest {
    ~InferRequest();
    void infer();
    void* room[8];
};
struct CompiledModel {
    ~CompiledModel();
    InferRequest create_infer_request();
    void* room[8];
};
struct Core {
    explicit Core(const std::string& config = {});
    CompiledModel compile_model(const std::string& path, const std::string& device,
                                const std::map<std::string, Any>& properties = {});
    std::shared_ptr<void> state;
};
}  // namespace ov
