// Brings what one queue's kernels print and assert to the host.
//
// The counters lie on the GPU, where atomics are quick, and the records in pinned host memory. After each launch that
// may report, the stream runs a host function that hands the records over, and later work waits for it.
#pragma once

#include <map>

#include "backends/cudalike/context.hpp"
#include "backends/gpu/reports.hpp"

namespace cubelet::cudalike {

/// The context is current in every call.
class ReportChannel {
 public:
  ReportChannel(const Context& context, backend::ReportSink& sink);

  /// The kernel's two extra arguments.
  std::span<Pointer> buffers() { return buffers_; }
  void before_launch(StreamHandle stream);
  void after_launch(const backend::Launch& launch, passes::ReportLayout layout, StreamHandle stream);

 private:
  struct Collector {
    ReportChannel* channel;
    gpu::Reporter reporter;
  };

  std::uint64_t* host_counts() const { return records() + passes::ReportLayout::total_words; }
  std::uint64_t* records() const { return static_cast<std::uint64_t*>(pinned_.handle); }

  const Context& context_;
  backend::ReportSink& sink_;
  Owned<Pointer, &DriverApi::release> counts_;
  OwnedPinned pinned_;
  Pointer buffers_[2] = {};
  /// By kernel and record size. They stay, since the driver drops a host function without a word after an error.
  std::map<std::pair<std::uint32_t, std::int64_t>, Collector> collectors_;
};

}  // namespace cubelet::cudalike
