// CUBELET_PROFILE: each launch timed by the device's clock, and each compilation by the host's.
#pragma once

#include <chrono>
#include <deque>
#include <map>
#include <mutex>

#include "runtime/backend.hpp"

namespace cubelet::detail {

/// One device's profile.
class Profile {
 public:
  using Clock = std::chrono::steady_clock;

  struct Totals {
    std::int64_t launches = 0;
    double seconds = 0, compile_seconds = 0;
  };
  /// Times are in seconds since the process's first profile began.
  struct Span {
    const std::string* name;
    int track;  ///< A stream's number, or `compiler_track`.
    double start, seconds;
  };
  static constexpr int compiler_track = -1;
  static constexpr std::size_t max_spans = 1'000'000;

  /// `target` is `Config::profile`. The queue is idle.
  Profile(std::string device_name, std::string target, backend::Queue& queue);

  /// Queues the launch between two events.
  void launch(backend::Queue& queue, int stream, const backend::Launch& launch);
  void note_compilation(const std::string& name, Clock::time_point start);
  /// The same for a variant that was loaded inside `launch`, after the first event. That launch's time starts now.
  void note_variant(const std::string& name, Clock::time_point start);
  /// Waits for the launches that are queued, and counts them.
  void finish();

  const std::string device, target;
  std::mutex mutex;
  std::map<std::string, Totals, std::less<>> totals;
  std::vector<Span> spans;  ///< Only for a trace.
  std::int64_t spans_left_out = 0;

 private:
  struct Pending {
    const char* name;
    int stream;
    std::unique_ptr<backend::Event> start, end;
    double variant_ready;  ///< 0 if it waited for none.
  };

  void count_first_pending();
  Totals& add(std::string_view name, int track, double start, double seconds);

  std::unique_ptr<backend::Event> origin_;
  double origin_seconds_ = 0, variant_ready_ = 0;
  std::deque<Pending> pending_;
};

/// Prints the table, or writes the trace, that each profile's `target` asks for.
void publish(const std::vector<Profile*>& profiles);

}  // namespace cubelet::detail
