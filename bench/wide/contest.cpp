#include "contest.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "../harness.hpp"

namespace wide {
namespace {

std::vector<Attempt> checked_attempts(const Listing& listing, double scale, const Attempts& attempts) {
  Problem problem = listing.make(scale);
  problem.name = listing.name;
  std::vector<Attempt> all = attempts(problem);
  std::vector<std::byte> checked;
  for (const Attempt& attempt : all) {
    attempt.run();
    if (std::vector<std::byte> result = attempt.result(); result != checked) {
      check(problem, result);
      checked = std::move(result);
    }
  }
  return all;
}

/// The attempts take turns, so that a slow spell of the machine falls on them all.
void time_problem(const std::string& item, const Attempts& attempts) {
  const std::size_t star = item.find('*');
  const auto listing = std::ranges::find(listings(), item.substr(0, star), &Listing::name);
  if (listing == listings().end()) throw std::runtime_error(fmt::format("there is no problem \"{}\"", item));
  const std::vector<Attempt> all =
      checked_attempts(*listing, star == std::string::npos ? 1 : std::stod(item.substr(star + 1)), attempts);
  std::vector<double> best(all.size(), INFINITY);
  double total = 0;
  for (int round = 0; !all.empty() && (round < 2 || total < 0.12 * static_cast<double>(all.size())); ++round) {
    for (std::size_t i = 0; i < all.size(); ++i) {
      for (int run = 0; run < (round == 0 || best[i] > 0.05 ? 1 : 3); ++run) {
        const double seconds = bench::seconds_of(all[i].run);
        best[i] = std::min(best[i], seconds);
        total += seconds;
      }
    }
  }
  for (std::size_t i = 0; i < all.size(); ++i) bench::report(item + all[i].figure, best[i], all[i].remark);
}

}  // namespace

int run_items(int argc, char** argv, const std::function<std::string()>& describe, const Attempts& attempts) {
  try {
    if (argc < 2) throw std::runtime_error("name a problem, such as hotspot, or run tools/bench");
    for (const std::string& item : std::vector<std::string>(argv + 1, argv + argc)) {
      if (item == "about") {
        bench::report(item, 0, describe());
      } else if (item == "list") {
        for (const Listing& listing : listings())
          fmt::print("{} {} {}\n", listing.name, listing.group, listing.has_barriers);
      } else if (item == "check") {
        for (const Listing& listing : listings()) checked_attempts(listing, 0.02, attempts);
      } else {
        time_problem(item, attempts);
      }
    }
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}

}  // namespace wide
