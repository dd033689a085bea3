// What the wide benchmark's programs share. Each takes the names of problems, and prints as harness.hpp says.
#pragma once

#include <functional>

#include "problems.hpp"

namespace wide {

/// One way to solve a problem, whose data is in place.
struct Attempt {
  std::string figure;  ///< Follows the problem's name. Of the attempts with one figure, the best counts.
  std::string remark;
  std::function<void()> run;  ///< Returns when the work is done.
  std::function<std::vector<std::byte>()> result;
};

using Attempts = std::function<std::vector<Attempt>(const Problem&)>;

/// The items are `about`, `list`, `check` (all, on small problems) and the names, each optionally with a scale, as in
/// `grey*10`. Gives the exit status.
int run_items(int argc, char** argv, const std::function<std::string()>& describe, const Attempts& attempts);

}  // namespace wide
