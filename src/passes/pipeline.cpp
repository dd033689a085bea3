// The order of the passes that every back end shares.
#include <cstdlib>

#include "ir/verify.hpp"
#include "passes/lower_matrices.hpp"
#include "passes/passes.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;

std::size_t count_constructs(const Kernel& kernel) {
  std::size_t count = 0;
  walk(kernel, [&](ir::Value value) { count += ir::region_count(kernel[value].op) > 0 ? 1 : 0; });
  return count;
}

}  // namespace

Kernel checked(Kernel kernel, std::string_view pass) {
  static const bool verifies = std::getenv("CUBELET_VERIFY") != nullptr;
  if (verifies) ir::verify(kernel, pass);
  return kernel;
}

Kernel clean_up(const Kernel& kernel) {
  // A branch that is removed leaves variables behind, and promoting those may free the branch around it.
  constexpr int max_rounds = 6;
  Kernel result = promote_variables(kernel);
  for (int round = 0; round < max_rounds; ++round) {
    const std::size_t before = count_constructs(result);
    result = remove_dead_code(simplify(result));
    if (count_constructs(result) == before) break;
    result = promote_variables(result);
  }
  return result;
}

Kernel optimise(const Kernel& kernel) {
  Kernel result = clean_up(lower_positions(lower_calls(apply_mode(lower_matrices(kernel)))));
  // Unrolling a loop may make the bounds of one inside it constant.
  for (int round = 0; round < 2 && has_op(result, Op::for_); ++round) {
    Kernel unrolled = unroll_loops(result);
    if (count_constructs(unrolled) == count_constructs(result) && unrolled.insts.size() == result.insts.size()) break;
    result = clean_up(unrolled);
  }
  if (!result.memories_in(ir::Space::local).empty()) result = clean_up(promote_local_arrays(result));
  if (has_op(result, Op::in_range)) result = prove_checks_by_trial(remove_proven_checks(result));
  return sink_stores(result);
}

}  // namespace cubelet::passes
