// The `reference` device: the interpreter behind the host's queues.
#include "backends/reference/driver.hpp"

#include "backends/interpreted.hpp"
#include "passes/lower_matrices.hpp"

namespace cubelet::reference {
namespace {

constexpr const char* description = "an interpreter of the unoptimised IR";

class InterpretedModule final : public host::Module {
 public:
  explicit InterpretedModule(ir::Kernel kernel) : kernel_(std::move(kernel)) { divisible = false; }

  void run(const backend::Launch& launch, std::int64_t /*begin*/, std::int64_t /*end*/, void* /*scratch*/,
           backend::ReportSink& sink) const override {
    interpreter::interpret(kernel_, launch.buffers, launch.info.data(), launch.cube_count,
                           interpreter::report_to(sink, launch));
  }

 private:
  ir::Kernel kernel_;
};

class ReferenceBackend final : public interpreter::Backend {
 public:
  explicit ReferenceBackend(const DeviceOptions& options) : Backend(options, "reference", description) {}

  std::unique_ptr<backend::Module> load(const std::string& /*binary*/, const ir::Kernel& kernel) override {
    return std::make_unique<InterpretedModule>(passes::lower_matrices(kernel));
  }
};

}  // namespace

backend::Discovery discover() { return {{description}}; }

std::unique_ptr<backend::Backend> open(int /*index*/, const DeviceOptions& options) {
  return std::make_unique<ReferenceBackend>(options);
}

}  // namespace cubelet::reference
