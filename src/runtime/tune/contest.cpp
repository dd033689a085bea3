#include "runtime/tune/contest.hpp"

#include <algorithm>
#include <cstdio>
#include <limits>

#include "runtime/tune/trial.hpp"
#include "support/fail.hpp"
#include "support/platform.hpp"

namespace cubelet::detail {
namespace {

using Clock = std::chrono::steady_clock;

constexpr double never_timed = std::numeric_limits<double>::infinity();
constexpr int most_runs = 20;
/// Runs of one candidate stop after this, once there are three.
constexpr double enough_seconds = 0.03;

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

/// One line on a terminal, from the first second on.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() {
    if (is_shown_) std::fputs("\r\033[K", stderr);
  }

  void show(double elapsed, const std::string& text) {
    if (elapsed < 1 || !platform::error_output_is_terminal()) return;
    std::fprintf(stderr, "\rcubelet: %s\033[K", text.c_str());
    is_shown_ = true;
  }

 private:
  bool is_shown_ = false;
};

class Contest {
 public:
  Contest(DeviceState& device, const std::string& name, std::span<const Candidate> candidates,
          const TuneOptions& options, const TunedCall& call, Location where)
      : device_(device), name_(name), candidates_(candidates), options_(options), call_(call), where_(where) {
    stream_.stream_state().reports.set_muted(true);
  }
  Contest(const Contest&) = delete;
  Contest& operator=(const Contest&) = delete;
  ~Contest() { stream_.stream_state().reports.set_muted(false); }

  Ranking run() {
    const auto batch = static_cast<std::size_t>(platform::usable_cores());
    for (std::size_t first = 0; first < candidates_.size() && !is_over(); first += batch) {
      run_batch(first, std::min(first + batch, candidates_.size()));
    }
    if (times_.empty()) {
      fail(failure_kind_.value_or(ErrorKind::argument), where_, "no candidate of \"{}\" works on {}.{}", name_,
           device_.title(), candidates_.empty() ? " None was added." : reasons_);
    }
    std::ranges::sort(times_);
    Ranking ranking{{}, times_.back().first != never_timed};
    for (const auto& [seconds, candidate] : times_) ranking.order.push_back(candidate);
    return ranking;
  }

 private:
  bool is_over() const { return !times_.empty() && is_out_of_time(); }
  bool is_out_of_time() const {
    return seconds_since(start_) >= options_.seconds.value_or(device_.config.tune_seconds);
  }

  /// Calls `work`, and notes why if the candidate fails in it.
  template <class Work>
  void attempt(std::size_t candidate, Work work) {
    try {
      work();
    } catch (const std::exception& failure) {
      const auto* const error = dynamic_cast<const Error*>(&failure);
      const ErrorKind kind = error != nullptr ? error->kind() : ErrorKind::argument;
      // The candidate is skipped, as everywhere, but what a checker has found in it must not be lost.
      if (kind == ErrorKind::check && device_.capabilities.checks_kernels) device_.own_stream->reports.fail(*error);
      failure_kind_ = failure_kind_.value_or(kind) == kind ? kind : ErrorKind::argument;
      reasons_ += fmt::format("\n  \"{}\": ", candidates_[candidate].name);
      for (const char c : std::string_view(failure.what())) reasons_ += c == '\n' ? "\n    " : std::string(1, c);
    }
  }

  /// A batch is compiled together, and only then timed, so that compiling disturbs no time.
  void run_batch(std::size_t first, std::size_t last) {
    const std::uint64_t last_serial = device_.pool.last_serial();
    std::map<std::size_t, Recording> recordings;
    std::vector<const PreparedKernel*> kernels;
    for (std::size_t candidate = first; candidate < last; ++candidate) {
      attempt(candidate, [&] {
        const auto added = recordings.emplace(candidate, record_candidate(device_, candidates_[candidate], call_));
        std::ranges::copy(added.first->second.kernels(), std::back_inserter(kernels));
      });
    }
    try {
      device_.kernels.load_all(kernels);
    } catch (const Error&) {  // The candidate that it belongs to fails again below.
    }
    for (auto& entry : recordings) {
      if (is_over()) return;
      const std::size_t candidate = entry.first;
      progress_.show(seconds_since(start_), fmt::format("tuning \"{}\" on {}: candidate {} of {}", name_, device_.name,
                                                        candidate + 1, candidates_.size()));
      std::optional<Outputs> outputs;
      attempt(candidate, [&] { outputs = time(candidate, std::move(entry.second), last_serial); });
      if (outputs) compare(candidate, std::move(*outputs));
    }
  }

  /// Gives what it wrote, if that is to be compared.
  std::optional<Outputs> time(std::size_t candidate, Recording recording, std::uint64_t last_serial) {
    device_.kernels.load_all(recording.kernels());
    std::optional<Trial> trial;
    try {
      trial.emplace(stream_.stream_state(), std::move(recording), last_serial, options_.compare);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::out_of_memory) throw;
      times_.emplace_back(never_timed, candidate);  // It can run, which is better than failing for want of a time.
      return std::nullopt;
    }
    const Clock::time_point begin = Clock::now();
    double least = never_timed;
    for (int run = 1; run <= most_runs; ++run) {
      least = std::min(least, time_once(*trial));
      // The first run is cold, so it takes a wide margin to be dropped after it. Later ones need less.
      const bool is_hopeless = run == 1 ? least > 10 * best_ + 1e-3 : least > best_ * (run < 5 ? 3 : 1.3);
      if (is_hopeless || is_out_of_time() || (run >= 3 && seconds_since(begin) > enough_seconds)) break;
    }
    best_ = std::min(best_, least);
    times_.emplace_back(least, candidate);
    return options_.compare ? std::optional(trial->outputs()) : std::nullopt;
  }

  /// A launch may turn out to need another variant of its kernel. A run that had to load one is made again.
  double time_once(Trial& trial) const {
    const auto loaded = [&] { return device_.kernels.compilations + device_.kernels.cache_hits; };
    const std::int64_t before = loaded();
    const double seconds = trial.run();
    return loaded() == before ? seconds : trial.run();
  }

  void compare(std::size_t candidate, Outputs outputs) {
    if (!expected_) {
      expected_.emplace(candidate, std::move(outputs));
    } else if (const auto difference = find_difference(expected_->second, outputs, options_.tolerance)) {
      fail(ErrorKind::check, where_, "the candidates \"{}\" and \"{}\" of \"{}\" disagree: {}.",
           candidates_[expected_->first].name, candidates_[candidate].name, name_, *difference);
    }
  }

  DeviceState& device_;
  const std::string& name_;
  std::span<const Candidate> candidates_;
  const TuneOptions& options_;
  const TunedCall& call_;
  Location where_;

  Clock::time_point start_ = Clock::now();
  Stream stream_ = device_.acquire_stream();
  Progress progress_;
  std::vector<std::pair<double, std::size_t>> times_;
  double best_ = never_timed;
  std::optional<std::pair<std::size_t, Outputs>> expected_;
  std::string reasons_;
  std::optional<ErrorKind> failure_kind_;  ///< `argument` if the failures differ in kind.
};

}  // namespace

Recording record_candidate(DeviceState& device, const Candidate& candidate, const TunedCall& call) {
  return record_work(device, [&](Stream& stream) { call.run(call.arguments, candidate.function.get(), stream); });
}

Ranking hold_contest(DeviceState& device, const std::string& name, std::span<const Candidate> candidates,
                     const TuneOptions& options, const TunedCall& call, Location where) {
  ++device.tunings;
  return Contest(device, name, candidates, options, call, where).run();
}

}  // namespace cubelet::detail
