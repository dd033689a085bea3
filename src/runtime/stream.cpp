// The order of work between streams, and waiting for it.
#include <algorithm>
#include <cstdio>

#include "runtime/device_state.hpp"
#include "support/fail.hpp"

namespace cubelet {
namespace detail {

struct EventState {
  Use point;
  std::unique_ptr<backend::Event> event;
};

bool is_known_done(Use use) {
  return use.stream == nullptr || use.ticket <= use.stream->completed.load(std::memory_order_acquire);
}

namespace {

/// `stream`, and those whose work it waited for, directly or not, and that the host has not waited for since.
std::vector<StreamState*> upstream_of(StreamState& stream) {
  const std::lock_guard lock(stream.device.mutex);
  std::vector<StreamState*> found = {&stream};
  for (std::size_t i = 0; i < found.size(); ++i) {
    for (const Use use : found[i]->followed) {
      if (!is_known_done(use) && std::ranges::find(found, use.stream) == found.end()) found.push_back(use.stream);
    }
  }
  return found;
}

}  // namespace

void Submission::follow_other(Use use) {
  if (is_known_done(use)) return;
  for (const Use known : stream().followed) {
    if (known.stream == use.stream && known.ticket >= use.ticket) return;
  }
  queue().wait_for(*use.stream->queue);
  note(stream().followed, {use.stream, use.stream->submitted.load(std::memory_order_relaxed)});
}

void drain(StreamState& stream) {
  const std::uint64_t submitted = stream.submitted.load(std::memory_order_acquire);
  stream.queue->synchronize();
  // Another thread may have stored more, and then the next wait is merely needless.
  stream.completed.store(submitted, std::memory_order_release);
}

void wait_until_done(Use use) {
  if (is_known_done(use)) return;
  use.stream->queue->synchronize();  // `completed` stays, since it also says that the reports were looked at.
}

void throw_reports(StreamState& stream) {
  DeviceState& device = stream.device;
  if (device.has_printed.load(std::memory_order_relaxed)) std::fflush(stdout);
  if (device.failed_streams.load(std::memory_order_acquire) == 0) return;
  for (StreamState* source : upstream_of(stream)) {
    if (std::optional<Error> error = source->reports.take_error()) throw Error(*error);
  }
}

void require_running(const StreamState& stream, std::string_view action, Location where) {
  if (stream.queue) return;
  fail(ErrorKind::argument, where,
       "a stream that is being recorded cannot {}, since nothing runs on it.\n"
       "Graphs, kernels compiled ahead and tuning candidates may only launch, copy, write and zero.",
       action);
}

}  // namespace detail

Stream::Stream(detail::StreamState& state) : LaunchTarget(&state) {
  if (state.number != 0) ++state.handles;
}

Stream& Stream::operator=(const Stream& other) {
  Stream copy = other;
  std::swap(stream_, copy.stream_);
  return *this;
}

Stream::~Stream() {
  if (stream_->number != 0 && --stream_->handles == 0 && stream_->borrows) end_borrowing(*stream_);
}

Device Stream::device() const { return Device(*stream_->device.own_stream); }

Event Stream::event(Location where) const {
  require_running(*stream_, "have events", where);
  const detail::Submission submission(*stream_);
  return Event(
      std::make_shared<detail::EventState>(detail::EventState{submission.point(), submission.queue().record_event()}));
}

void Stream::wait(const Event& event, Location where) const {
  require_running(*stream_, "wait for events", where);
  const detail::EventState& state = *event.state_;
  if (&state.point.stream->device != &stream_->device) return event.wait();
  const detail::Submission submission(*stream_);
  submission.queue().wait_for(*state.event);
  if (state.point.stream != stream_) detail::Submission::note(stream_->followed, state.point);
}

void Stream::sync(Location where) const {
  require_running(*stream_, "be waited for", where);
  drain(*stream_);
  stream_->device.pool.release_retired();
  throw_reports(*stream_);
}

bool Event::is_done() const { return state_->event->is_done(); }

void Event::wait() const {
  state_->event->wait();
  throw_reports(*state_->point.stream);
}

double Event::seconds_since(const Event& start, detail::Location where) const {
  const detail::DeviceState &own = state_->point.stream->device, &other = start.state_->point.stream->device;
  if (&own != &other) {
    fail(ErrorKind::argument, where, "an event of {} cannot be timed against one of another device, {}.", own.name,
         other.name);
  }
  start.wait();
  wait();
  return state_->event->seconds_since(*start.state_->event);
}

}  // namespace cubelet
