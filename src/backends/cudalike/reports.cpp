#include "backends/cudalike/reports.hpp"

namespace cubelet::cudalike {
namespace {

using passes::ReportLayout;

constexpr std::size_t count_bytes = 2 * sizeof(std::uint64_t);

}  // namespace

ReportChannel::ReportChannel(const Context& context, backend::ReportSink& sink)
    : context_(context), sink_(sink), counts_(context), pinned_(context) {
  const char* const doing = "making room for a kernel's messages";
  const std::size_t bytes = ReportLayout::total_words * sizeof(std::uint64_t) + count_bytes;
  context.check(context.api.allocate(&counts_.handle, count_bytes), doing);
  context.check(context.api.allocate_pinned(&pinned_.handle, bytes, code::host_memory_mapped), doing);
  context.check(context.api.pinned_on_device(&buffers_[1], pinned_.handle, 0), doing);
  buffers_[0] = counts_.handle;
}

void ReportChannel::before_launch(StreamHandle stream) {
  context_.check(context_.api.fill(counts_.handle, 0, count_bytes, stream), "launching a kernel");
}

void ReportChannel::after_launch(const backend::Launch& launch, ReportLayout layout, StreamHandle stream) {
  Collector& collector = collectors_
                             .try_emplace({launch.kernel_id, layout.record_words},
                                          Collector{this, {launch.kernel_id, launch.name, layout}})
                             .first->second;
  const HostFunction collect = [](void* given) {
    const auto& [channel, reporter] = *static_cast<const Collector*>(given);
    reporter.hand_over(channel->host_counts(), channel->records(), channel->sink_, channel->context_.name);
  };
  context_.check(context_.api.copy_to_host(host_counts(), counts_.handle, count_bytes, stream), "launching a kernel");
  context_.check(context_.api.launch_on_host(stream, collect, &collector), "launching a kernel");
}

}  // namespace cubelet::cudalike
