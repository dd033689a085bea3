// One tuning: the candidates timed against each other on one call's arguments.
#pragma once

#include <cubelet/runtime/tunable.hpp>

#include "runtime/recording.hpp"

namespace cubelet::detail {

struct Candidate {
  std::string name;
  std::shared_ptr<const void> function;
};

/// The launches that the candidate makes for this call. Throws what it throws.
Recording record_candidate(DeviceState& device, const Candidate& candidate, const TunedCall& call);

struct Ranking {
  std::vector<std::size_t> order;  ///< Of the candidates that worked, the quickest first. Never empty.
  bool is_measured = true;         ///< False if there was no room for some candidate's scratch copies.
};

/// Throws, with every candidate's reason, if none works.
Ranking hold_contest(DeviceState& device, const std::string& name, std::span<const Candidate> candidates,
                     const TuneOptions& options, const TunedCall& call, Location where);

}  // namespace cubelet::detail
