// The `check` device: the interpreter, watched by a `Checker`. Work runs at once on the thread that queues it, so the
// record of which bytes have been written is always up to date.
#include "backends/check/driver.hpp"

#include <cstring>

#include "backends/check/checker.hpp"
#include "backends/check/matrices.hpp"
#include "backends/interpreted.hpp"
#include "support/platform.hpp"

namespace cubelet::check {
namespace {

using backend::Address;

constexpr const char* description = "the interpreter, looking for races and other mistakes";

class Module final : public backend::Module {
 public:
  Module(const ir::Kernel& traced, const Config& settings)
      : kernel(lower_and_check_matrices(traced)), users_messages(traced.messages.size()) {
    if (settings.check_range) kernel.settings.mode = Mode::validate;
  }

  ir::Kernel kernel;
  std::size_t users_messages;
};

class Event final : public backend::Event {
 public:
  bool is_done() override { return true; }
  void wait() override {}
  double seconds_since(backend::Event& start) override {
    return std::chrono::duration<double>(time_ - static_cast<Event&>(start).time_).count();
  }

 private:
  host::Clock::time_point time_ = host::Clock::now();
};

/// It keeps what launches find until something waits for them, so that one error has it all, and each thing once.
class Queue final : public backend::Queue {
 public:
  Queue(backend::ReportSink& sink, Buffers& buffers, const Config& settings)
      : sink_(sink), buffers_(buffers), settings_(settings) {}

  void launch(const backend::Launch& launch) override {
    const auto& module = static_cast<const Module&>(*launch.module);
    const interpreter::Report print = interpreter::report_to(sink_, launch);
    const platform::DefaultFloatMode float_mode;
    const std::lock_guard lock(buffers_.mutex);
    try {
      interpreter::Launch running(module.kernel, launch.buffers, launch.info.data(), launch.cube_count, print);
      for (Finding& finding : Checker(running, module.users_messages, buffers_, settings_).run()) {
        findings_.add(std::move(finding));
      }
    } catch (const std::bad_alloc&) {
      sink_.fail(Error(ErrorKind::out_of_memory,
                       fmt::format("the host has too little memory to check kernel \"{}\".", launch.name)));
    }
  }

  void write(Address to, const void* from, std::size_t bytes) override {
    std::memcpy(to, from, bytes);
    buffers_.note_write(to, bytes);
  }
  void read(void* to, Address from, std::size_t bytes) override { std::memcpy(to, from, bytes); }
  void copy(Address to, Address from, std::size_t bytes) override {
    std::memcpy(to, from, bytes);
    buffers_.note_copy(to, from, bytes);
  }
  void zero(Address to, std::size_t bytes) override {
    std::memset(to, 0, bytes);
    buffers_.note_write(to, bytes);
  }

  std::unique_ptr<backend::Event> record_event() override {
    synchronize();
    return std::make_unique<Event>();
  }
  void wait_for(backend::Event& /*event*/) override {}
  void synchronize() override { findings_.hand_over(sink_); }
  bool is_idle() override { return true; }

 private:
  backend::ReportSink& sink_;
  Buffers& buffers_;
  const Config& settings_;
  Findings findings_;
};

class CheckBackend final : public interpreter::Backend {
 public:
  explicit CheckBackend(const DeviceOptions& options) : Backend(options, "check", description) {
    capabilities_.indirect_grids = false;
    capabilities_.checks_kernels = true;
  }

  void mark_fresh(Address address, std::size_t bytes) override { buffers_.add(address, bytes); }
  void release(Address address, std::size_t bytes) noexcept override {
    buffers_.remove(address);
    Backend::release(address, bytes);
  }
  std::unique_ptr<backend::Module> load(const std::string& /*binary*/, const ir::Kernel& kernel) override {
    return std::make_unique<Module>(kernel, settings_);
  }
  std::unique_ptr<backend::Queue> create_queue(backend::ReportSink& sink) override {
    return std::make_unique<Queue>(sink, buffers_, settings_);
  }

 private:
  const Config settings_ = config();
  Buffers buffers_;
};

}  // namespace

backend::Discovery discover() { return {{description}}; }

std::unique_ptr<backend::Backend> open(int /*index*/, const DeviceOptions& options) {
  return std::make_unique<CheckBackend>(options);
}

}  // namespace cubelet::check
