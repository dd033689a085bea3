// The compilers in the wide benchmark. WIDE_LOOPS or WIDE_ISPC lists builds of loops.cpp or of kernels.ispc, with
// colons between, and the best counts.
#include <omp.h>

#include <cstdlib>
#include <filesystem>
#include <sstream>

#include "contest.hpp"
#include "native.hpp"

namespace wide {
namespace {

/// ISPC's functions take a part of the rows, or without rows of the first number.
void run_in_parts(const NativeCall& call, int length) {
  const int parts = 4 * omp_get_max_threads(), step = (length + parts - 1) / parts, unit = step > 256 ? 16 : 1;
  const int each = (step + unit - 1) / unit * unit;
#pragma omp parallel for schedule(dynamic)
  for (int begin = 0; begin < length; begin += each) call({begin, std::min(begin + each, length)});
}

std::vector<Attempt> attempts(const Problem& problem) {
  const char *ispc = std::getenv("WIDE_ISPC"), *loops = std::getenv("WIDE_LOOPS");
  const int length = problem.units[1] > 1   ? problem.units[1]
                     : problem.cube[0] != 0 ? problem.numbers[0]
                                            : problem.units[0];
  std::istringstream libraries(ispc != nullptr ? ispc : loops != nullptr ? loops : "");
  std::vector<Attempt> all;
  for (std::string library; std::getline(libraries, library, ':');) {
    const NativeCall call(library, problem);
    all.push_back({"", std::filesystem::path(library).stem(),
                   [=] { ispc != nullptr ? run_in_parts(call, length) : call(); },
                   [=] { return std::vector(call.result().begin(), call.result().end()); }});
  }
  return all;
}

}  // namespace
}  // namespace wide

int main(int argc, char** argv) {
  return wide::run_items(argc, argv, [] { return std::to_string(omp_get_max_threads()) + " threads"; }, wide::attempts);
}
