#pragma once

#include <functional>

#include "compare.hpp"

namespace cubelet::fuzz {

/// Calls `work` for each of 0 to `count - 1` in a child process, so that a crash or a hang is an outcome like another.
/// The caller must have opened no device, since threads do not survive a fork.
std::vector<Outcome> isolated(std::size_t count, unsigned seconds_each,
                              const std::function<Outcome(std::size_t)>& work);

}  // namespace cubelet::fuzz
