#include "runtime/profile.hpp"

#include <algorithm>
#include <utility>

namespace cubelet::detail {
namespace {

double seconds_at(Profile::Clock::time_point time) {
  static const Profile::Clock::time_point first = time;
  return std::chrono::duration<double>(time - first).count();
}

}  // namespace

Profile::Profile(std::string device_name, std::string profile_target, backend::Queue& queue)
    : device(std::move(device_name)), target(std::move(profile_target)), origin_(queue.record_event()) {
  origin_->wait();
  origin_seconds_ = seconds_at(Clock::now());
}

void Profile::launch(backend::Queue& queue, int stream, const backend::Launch& launch) {
  std::unique_ptr<backend::Event> start = queue.record_event();
  queue.launch(launch);
  std::unique_ptr<backend::Event> end = queue.record_event();
  const std::lock_guard lock(mutex);
  pending_.push_back({launch.name, stream, std::move(start), std::move(end), std::exchange(variant_ready_, 0)});
  while (!pending_.empty() && pending_.front().end->is_done()) count_first_pending();
}

void Profile::note_compilation(const std::string& name, Clock::time_point start) {
  const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
  const std::lock_guard lock(mutex);
  add(name, compiler_track, seconds_at(start), seconds).compile_seconds += seconds;
}

void Profile::note_variant(const std::string& name, Clock::time_point start) {
  note_compilation(name, start);
  const std::lock_guard lock(mutex);
  variant_ready_ = seconds_at(Clock::now());
}

void Profile::finish() {
  const std::lock_guard lock(mutex);
  while (!pending_.empty()) {
    pending_.front().end->wait();
    count_first_pending();
  }
}

void Profile::count_first_pending() {
  const Pending first = std::move(pending_.front());
  pending_.pop_front();
  const double start = origin_seconds_ + first.start->seconds_since(*origin_);
  const double between = first.end->seconds_since(*first.start);
  const double waited = first.variant_ready == 0 ? 0 : std::min(std::max(first.variant_ready - start, 0.0), between);
  const double seconds = between - waited;
  Totals& sums = add(first.name, first.stream, start + waited, seconds);
  ++sums.launches;
  sums.seconds += seconds;
}

Profile::Totals& Profile::add(std::string_view name, int track, double start, double seconds) {
  auto found = totals.find(name);
  if (found == totals.end()) found = totals.emplace(name, Totals()).first;
  if (target != "1" && spans.size() < max_spans) {
    spans.push_back({&found->first, track, start, seconds});
  } else {
    ++spans_left_out;
  }
  return found->second;
}

}  // namespace cubelet::detail
