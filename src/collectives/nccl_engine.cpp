#include <fmt/core.h>

#include "backends/cuda/api.hpp"
#include "backends/cudalike/library.hpp"
#include "collectives/engine.hpp"
#include "collectives/job.hpp"
#include "collectives/nccl_api.hpp"

namespace cubelet::nccl {
namespace {

using collectives::Combine, collectives::Job, collectives::Message, collectives::Numbers;

struct Api {
#define CUBELET_DECLARE(name, symbol, Result, ...) Result (*name)(__VA_ARGS__) = nullptr;
  CUBELET_NCCL_FUNCTIONS(CUBELET_DECLARE)
};

int code_of(Elem elem) {
#define CUBELET_TYPE(ours, theirs, value) elem == Elem::ours ? value:
  return CUBELET_NCCL_TYPES(CUBELET_TYPE) - 1;
}

int code_of(Combine combine) {
#define CUBELET_COMBINE(ours, theirs, value) combine == Combine::ours ? value:
  return CUBELET_NCCL_COMBINES(CUBELET_COMBINE) - 1;
}

/// NCCL takes its GPU from the thread's current context, which Cubelet leaves as it finds it.
class Context {
 public:
  explicit Context(const Device& gpu) {
    // The device is open, so all this has worked before.
    cudalike::Library library({"libcuda.so.1"});
    cuda::DriverApi& api = driver_;
    CUBELET_CUDALIKE_FUNCTIONS(CUBELET_BIND_CUDA)
    CUBELET_CUDA_FUNCTIONS(CUBELET_BIND)
    int device = 0;
    driver_.device_at(&device, std::stoi(gpu.name().substr(gpu.name().find(':') + 1)));
    driver_.retain_primary_context(&own_, device);
  }

  template <class Call>
  int run(Call call) const {
    cuda::ContextHandle before = nullptr;
    driver_.current_context(&before);
    driver_.set_context(own_);
    const int status = call();
    driver_.set_context(before);
    return status;
  }

 private:
  cuda::DriverApi driver_;
  cuda::ContextHandle own_ = nullptr;
};

class NcclEngine final : public collectives::Engine {
 public:
  NcclEngine(const Job& job, const Api& api, int version, const Context& context, Communicator* ranks)
      : job_(job), api_(api), version_(version), context_(context), ranks_(ranks) {}
  ~NcclEngine() override {
    context_.run([&] { return api_.leave(ranks_); });
  }

  std::string name() const override {
    return fmt::format("NCCL {}.{}.{}", version_ / 10000, version_ / 100 % 100, version_ % 100);
  }

  void all_reduce(void* values, Numbers numbers, void* stream) override {
    call("all_reduce", api_.all_reduce, values, values, numbers.count, code_of(numbers.elem), code_of(numbers.combine),
         ranks_, stream);
  }
  void all_gather(const void* part, void* whole, std::size_t part_bytes, void* stream) override {
    call("all_gather", api_.all_gather, part, whole, part_bytes, code_of(Elem::u8), ranks_, stream);
  }
  void reduce_scatter(const void* whole, void* part, Numbers numbers, void* stream) override {
    call("reduce_scatter", api_.reduce_scatter, whole, part, numbers.count, code_of(numbers.elem),
         code_of(numbers.combine), ranks_, stream);
  }
  void broadcast(void* values, std::size_t bytes, int root, void* stream) override {
    call("broadcast", api_.broadcast, values, values, bytes, code_of(Elem::u8), root, ranks_, stream);
  }
  void exchange(Message sent, Message received, const std::function<void()>& before_receiving, void* stream) override {
    before_receiving();
    call("exchange", api_.start_group);
    if (sent.bytes > 0) call("send", api_.send, sent.data, sent.bytes, code_of(Elem::u8), sent.rank, ranks_, stream);
    if (received.bytes > 0)
      call("receive", api_.receive, received.data, received.bytes, code_of(Elem::u8), received.rank, ranks_, stream);
    call("exchange", api_.end_group);
  }

 private:
  /// The other ranks are already in theirs, so a failure cannot be thrown.
  template <class Function, class... Arguments>
  void call(const char* name, Function function, Arguments... arguments) const {
    const int status = context_.run([&] { return function(arguments...); });
    if (status != 0) job_.end(fmt::format("NCCL's {} failed on rank {}: {}", name, job_.rank, api_.error_text(status)));
  }

  const Job& job_;
  Api api_;
  int version_;
  Context context_;
  Communicator* ranks_;
};

/// Gives what is wrong, if anything is.
std::string load(Api& api, int& version) {
  cudalike::Library library({"libnccl.so.2"},
                            cudalike::library_folders({"NCCL_HOME", "CUDA_HOME", "CONDA_PREFIX"}, "/usr/local/cuda"));
  if (!library) return "NCCL cannot be loaded: " + library.error;
  CUBELET_NCCL_FUNCTIONS(CUBELET_BIND)
  if (!library.missing.empty()) return "NCCL lacks " + library.missing;
  return api.version(&version) == 0 && version >= 21000 ? "" : "NCCL is older than 2.10";
}

}  // namespace
}  // namespace cubelet::nccl

namespace cubelet::collectives {

std::unique_ptr<Engine> make_nccl_engine(const Job& job, const Device& device, std::string& why_not) {
  nccl::Api api;
  int version = 0;
  const auto all_succeed = [&](const std::string& complaint) {
    return (why_not = job.first_complaint(complaint)).empty();
  };
  if (!all_succeed(device.name().starts_with("cuda") ? load(api, version) : "the device is " + device.name()))
    return nullptr;

  const nccl::Context context(device);
  const auto attempt = [&](const auto& call) {
    const int status = context.run(call);
    return all_succeed(
        status == 0 ? "" : fmt::format("NCCL does not start with {}: {}", device.name(), api.error_text(status)));
  };
  nccl::UniqueId id = {};
  if (!attempt([&] { return job.rank == 0 ? api.unique_id(&id) : 0; })) return nullptr;
  MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, job.data);
  // It refuses, on every rank, two ranks that share a GPU.
  nccl::Communicator* ranks = nullptr;
  if (!attempt([&] { return api.join(&ranks, job.size, id, job.rank); })) return nullptr;
  return std::make_unique<nccl::NcclEngine>(job, api, version, context, ranks);
}

}  // namespace cubelet::collectives
