#include "runtime/recording.hpp"
#include "support/fail.hpp"

namespace cubelet {
namespace {

/// `last_serial` is the pool's, from before the recording.
void refuse_fills_that_replays_lack(const detail::Recording& recording, std::uint64_t last_serial) {
  for (const detail::RecordedLaunch& launch : recording.launches) {
    for (std::size_t i = 0; i < launch.bindings.size(); ++i) {
      const detail::Block& block = *launch.bindings[i].block;
      if (!launch.kernel->is_written.at(i) || launch.bindings[i].bytes == 0 || block.serial <= last_serial ||
          !block.filled_at)
        continue;
      fail(ErrorKind::argument, *block.filled_at,
           "kernel \"{}\" writes a buffer that zeros or upload filled while the graph was recorded. A replay would not "
           "fill it again.\nUse empty, and then stream.zero or stream.write. To keep its values from one replay to the "
           "next, make it before you record.",
           launch.kernel->name);
    }
  }
}

}  // namespace

Graph Device::record(detail::StreamWork work) const {
  const std::uint64_t last_serial = stream_->device.pool.last_serial();
  detail::Recording recording = record_work(stream_->device, work);
  refuse_fills_that_replays_lack(recording, last_serial);
  return Graph(std::make_shared<detail::Replay>(stream_->device, std::move(recording)));
}

void Device::compile(detail::StreamWork work) const {
  const detail::Recording recording = record_work(stream_->device, work);
  std::vector<const detail::PreparedKernel*> kernels;
  kernels.reserve(recording.launches.size());
  for (const detail::RecordedLaunch& launch : recording.launches) kernels.push_back(launch.kernel);
  stream_->device.kernels.load_all(kernels);
}

void Graph::replay(Location where) const { state_->run(*state_->device().own_stream, where); }

void Graph::replay(const Stream& stream, Location where) const {
  detail::StreamState& state = stream.stream_state();
  if (&state.device != &state_->device()) {
    fail(ErrorKind::argument, where, "the graph was recorded on {}, and the stream is of another device, {}.",
         state_->device().name, state.device.name);
  }
  state_->run(state, where);
}

int Graph::size() const { return static_cast<int>(state_->size()); }

void Graph::set_literal(int launch, int scalar, detail::Literal number, Location where) const {
  state_->set_scalar(launch, scalar, number, where);
}

}  // namespace cubelet
