// Remembering rankings, and taking from one the first candidate that can run a call.
#include <fmt/ranges.h>

#include <algorithm>
#include <sstream>

#include "runtime/tune/contest.hpp"
#include "support/fail.hpp"

namespace cubelet::detail {
namespace {

/// Starts a stored ranking, and the candidates' positions follow: "ranking-1 2 0".
constexpr std::string_view ranking_format = "ranking-1";

constexpr std::size_t recall_slots = 256;
/// A slot holds a fingerprint's upper bits, and in these a candidate's position plus 1.
constexpr std::uint64_t candidate_bits = 0xffff;

std::vector<std::size_t> read_ranking(const std::string& text, std::size_t candidate_count) {
  std::istringstream words(text);
  std::string format;
  std::vector<std::size_t> order;
  if (!(words >> format) || format != ranking_format) return {};
  for (std::size_t candidate = 0; words >> candidate;) {
    if (candidate >= candidate_count) return {};
    order.push_back(candidate);
  }
  return order;
}

bool can_run(DeviceState& device, const Candidate& candidate, const TunedCall& call) {
  try {
    device.kernels.load_all(record_candidate(device, candidate, call).kernels());
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

bool has_recorded(const StreamState& stream) {
  const std::lock_guard lock(stream.device.mutex);
  return stream.recording != nullptr && !stream.recording->launches.empty();
}

}  // namespace

struct Tuner::State {
  /// A ranking holds only candidates that worked when it was made. For a call that none of them can run there is a
  /// further one, and `round` counts those.
  const std::vector<std::size_t>& ranking(DeviceState& device, const std::string& key, int round, const TunedCall& call,
                                          Location where, bool& is_new) {
    const std::tuple position(&device, key, round);
    if (const auto found = rankings.find(position); found != rankings.end()) return found->second;

    std::string names;
    for (const Candidate& candidate : candidates) names += candidate.name + '\0';
    const backend::Capabilities& capabilities = device.capabilities;
    const std::string stored_key =
        cache::make_key({"tuning", name, names, key, capabilities.description, capabilities.target,
                         fmt::format("{} {} {} {} {}", round, options.compare, options.tolerance,
                                     capabilities.properties.plane_dim, fmt::join(capabilities.features, ","))});
    std::vector<std::size_t> order = read_ranking(device.store.find(stored_key).value_or(""), candidates.size());
    if (order.empty()) {
      const Ranking result = hold_contest(device, name, candidates, options, call, where);
      order = result.order;
      is_new = true;
      if (result.is_measured) {
        device.store.put({stored_key, "tuning", fmt::format("{} {}: {}", name, key, candidates[order[0]].name),
                          device.title(), cache::this_library(),
                          fmt::format("{} {}", ranking_format, fmt::join(order, " "))});
      }
    }
    return rankings[position] = std::move(order);
  }

  std::size_t choose(DeviceState& device, const std::string& key, const TunedCall& call, Location where) {
    for (int round = 0;; ++round) {
      bool is_new = false;
      const std::vector<std::size_t>& order = ranking(device, key, round, call, where, is_new);
      if (is_new) return order[0];
      for (const std::size_t candidate : order) {
        if (can_run(device, candidates[candidate], call)) return candidate;
      }
    }
  }

  std::string name;
  TuneOptions options;
  std::vector<Candidate> candidates;
  std::atomic<std::uint64_t> recalled[recall_slots] = {};
  std::recursive_mutex mutex;  ///< A candidate may run its own `Tunable` on a smaller problem.
  std::map<std::tuple<DeviceState*, std::string, int>, std::vector<std::size_t>> rankings;
};

Tuner::Tuner(std::string name, const TuneOptions& options) : state_(std::make_unique<State>()) {
  state_->name = std::move(name);
  state_->options = options;
}

Tuner::Tuner(Tuner&& other) noexcept = default;
Tuner& Tuner::operator=(Tuner&& other) noexcept = default;
Tuner::~Tuner() = default;

void Tuner::add(std::string name, std::shared_ptr<const void> candidate, Location where) {
  State& state = *state_;
  if (std::ranges::find(state.candidates, name, &Candidate::name) != state.candidates.end()) {
    fail(ErrorKind::argument, where, "\"{}\" has a candidate \"{}\" already.", state.name, name);
  }
  if (state.candidates.size() == candidate_bits) {
    fail(ErrorKind::limit, where, "\"{}\" can have at most {} candidates.", state.name, candidate_bits);
  }
  state.candidates.push_back({std::move(name), std::move(candidate)});
  state.rankings.clear();
  for (std::atomic<std::uint64_t>& slot : state.recalled) slot.store(0, std::memory_order_relaxed);
}

const void* Tuner::recall(Fingerprint fingerprint) const {
  const std::uint64_t slot = state_->recalled[fingerprint.value % recall_slots].load(std::memory_order_relaxed);
  if (slot == 0 || (slot ^ fingerprint.value) > candidate_bits) return nullptr;
  return state_->candidates[(slot & candidate_bits) - 1].function.get();
}

const void* Tuner::select(StreamState& stream, const std::string& key, std::optional<Fingerprint> fingerprint,
                          const TunedCall& call, Location where) const {
  const std::lock_guard lock(state_->mutex);
  std::size_t chosen = 0;
  try {
    chosen = state_->choose(stream.device, key, call, where);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::check || !has_recorded(stream)) throw;
    throw Error(error.kind(), fmt::format("{}\nThe launches that were recorded before this call have not run, so its "
                                          "buffers may not be ready. Run the work once before you record it.",
                                          error.what()));
  }
  if (fingerprint) {
    state_->recalled[fingerprint->value % recall_slots].store((fingerprint->value & ~candidate_bits) | (chosen + 1),
                                                              std::memory_order_relaxed);
  }
  return state_->candidates[chosen].function.get();
}

const std::string& Tuner::name_of(const void* candidate) const {
  return std::ranges::find(state_->candidates, candidate, [](const Candidate& known) { return known.function.get(); })
      ->name;
}

}  // namespace cubelet::detail
