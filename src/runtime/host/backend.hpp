#pragma once

#include "runtime/host/task.hpp"

namespace cubelet::host {

/// What the devices that run on the host share: memory and queues. They add a compiler that gives a `host::Module`.
class Backend : public backend::Backend {
 public:
  const backend::Capabilities& capabilities() const override { return capabilities_; }
  backend::Address allocate(std::size_t bytes) override;
  void release(backend::Address address, std::size_t bytes) noexcept override;
  std::unique_ptr<backend::Queue> create_queue(backend::ReportSink& sink) override;

 protected:
  /// `plane_dim` holds unless the options or the configuration ask for another.
  Backend(const DeviceOptions& options, int plane_dim);

  backend::Capabilities capabilities_;
};

/// How many threads share a launch.
int thread_count();

}  // namespace cubelet::host
