#include "runtime/recording.hpp"
#include "support/fail.hpp"

namespace cubelet {

Graph Device::record(detail::StreamWork work) const {
  return Graph(std::make_shared<detail::Replay>(stream_->device, record_work(stream_->device, work)));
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
