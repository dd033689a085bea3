#include "emit/llvm/prefetches.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "emit/llvm/body.hpp"
#include "emit/llvm/target.hpp"
#include "passes/addresses.hpp"
#include "passes/gang_loop.hpp"
#include "passes/slopes.hpp"
#include "passes/structure.hpp"
#include "passes/uses.hpp"

namespace cubelet::cpu {
namespace {

using ir::Op;
using ir::Value;

constexpr std::int64_t long_stride_bytes = 512, few_rounds = 32;
constexpr std::int64_t long_run = 256;  ///< In scalars.
constexpr std::size_t most_loops = 8;

/// Whether the loop has others in it, and so a round lasts long enough for memory to answer.
bool holds_loop(const ir::Kernel& kernel, Value loop) {
  bool found = false;
  walk(kernel, kernel[loop].regions[0], [&](Value value) { found = found || kernel[value].op == Op::for_; });
  return found;
}

bool is_global_move(const ir::Kernel& kernel, const ir::Inst& inst) {
  return (inst.op == Op::load || inst.op == Op::store) && kernel.memories[inst.immediate].space == ir::Space::global;
}

/// Whether a round of `outer` may go along a long run of memory, which the processor foresees by itself.
bool holds_long_run(const ir::Kernel& kernel, const passes::Uniformity& uniformity, Value outer) {
  bool found = false;
  walk(kernel, kernel[outer].regions[0], [&](Value loop) {
    if (found || kernel[loop].op != Op::for_ || holds_loop(kernel, loop)) return;
    const std::optional<ir::Bits> step = kernel.constant(kernel[loop].operands[2]);
    if (!step) return;
    const std::int64_t rounds = std::min(passes::known_rounds(kernel, loop).value_or(long_run), long_run);
    const std::vector<passes::Slope> slopes = passes::slopes_by_round(kernel, loop);
    walk(kernel, kernel[loop].regions[0], [&](Value value) {
      const ir::Inst& inst = kernel[value];
      if (!is_global_move(kernel, inst) || uniformity[inst.operands[0]].offsets.empty()) return;
      const passes::Slope slope = slopes[inst.operands[0]];
      const std::size_t scalars = uniformity[inst.operands[0]].offsets.size() * kernel.accessed_type(inst).width;
      found = found || (slope.kind == passes::Slope::number && slope.value * *step == scalars &&
                        std::cmp_greater_equal(rounds * scalars, long_run));
    });
  });
  return found;
}

class PrefetchFinder {
 public:
  PrefetchFinder(const ir::Kernel& kernel, const passes::Uniformity& uniformity, bool is_fused)
      : kernel_(kernel), uniformity_(uniformity), is_fused_(is_fused) {}

  std::unordered_map<Value, Prefetch> prefetches;

  void look_at_loop(Value loop) {
    if (kernel_[loop].op != Op::for_ || !uniformity_.is_uniform(loop) ||
        passes::known_rounds(kernel_, loop).value_or(few_rounds + 1) <= few_rounds || !holds_loop(kernel_, loop) ||
        ++loops_ > most_loops || (!is_fused_ && holds_long_run(kernel_, uniformity_, loop))) {
      return;
    }
    const std::vector<passes::Slope> slopes = passes::slopes_by_round(kernel_, loop);
    const std::optional<ir::Bits> bits = kernel_.constant(kernel_[loop].operands[2]);
    const auto step = static_cast<double>(bits ? ir::to_integer(kernel_[loop].type.elem, *bits) : long_stride_bytes);
    std::vector<Value> jumping;
    walk(kernel_, kernel_[loop].regions[0], [&](Value value) {
      const ir::Inst& inst = kernel_[value];
      if (!is_global_move(kernel_, inst)) return;
      const ir::Type type = kernel_.accessed_type(inst);
      const passes::Slope slope = slopes[inst.operands[0]];
      const bool jumps =
          slope.kind == passes::Slope::unknown_number ||
          (slope.kind == passes::Slope::number &&
           std::abs(static_cast<double>(slope.value * ir::size_of(type.elem)) * step) >= long_stride_bytes);
      if (jumps && uniformity_[inst.operands[0]].stride() == type.width) jumping.push_back(value);
    });
    if (is_fused_ && std::ranges::none_of(jumping, [&](Value value) { return kernel_[value].op == Op::store; })) return;
    for (const Value value : jumping) add(value, {loop});
  }

  /// What a loop of many rounds reads is likely to be read again, or to be a long run.
  void look_at_cube(Value cube, ir::RegionId region, const std::vector<passes::Slope>& slopes,
                    std::int64_t most_rounds) {
    constexpr std::int64_t most_channels = 4;
    for (const Value value : kernel_.regions[region]) {
      const ir::Inst& inst = kernel_[value];
      const bool repeats = passes::is_real_loop(kernel_, value);
      const std::int64_t rounds = !repeats              ? 1
                                  : inst.op == Op::for_ ? passes::known_rounds(kernel_, value).value_or(0)
                                                        : 0;
      for (int i = 0; rounds > 0 && rounds <= most_rounds && i < ir::region_count(inst.op); ++i)
        look_at_cube(cube, inst.regions[i], slopes, most_rounds / rounds);
      if (!is_global_move(kernel_, inst)) continue;
      const passes::Slope slope = slopes[inst.operands[0]];
      const std::int64_t stride = uniformity_[inst.operands[0]].stride().value_or(0);
      const bool is_one_run = slope.is(stride * kernel_.settings.cube_dim.product());
      if (slope.kind == passes::Slope::number && slope.value > 0 && stride > 0 && !is_one_run &&
          stride <= most_channels * kernel_.accessed_type(inst).width) {
        add(value, {cube});
      }
    }
  }

  /// What every row of the grid reads is in a cache already. So is what follows another access closely.
  void look_at_span(Value loop) {
    constexpr std::int64_t near_bytes = 32 << 10;
    const std::vector<bool> follows_row = passes::find_derived(kernel_, [](const ir::Inst& inst) {
      return inst.op == Op::load || (inst.op == Op::cube_pos && inst.immediate != 0);
    });
    const bool has_rows = passes::asks_for_rows(kernel_);
    std::map<std::tuple<std::uint64_t, Value, std::int64_t>, Value, std::greater<>> by_place;
    for_each_move(kernel_[loop].regions[0], [&](Value value) {
      const ir::Inst& inst = kernel_[value];
      const Value address = inst.operands[0];
      if (uniformity_.is_uniform(address) || scalars_side_by_side(inst) == 0 || (has_rows && !follows_row[address]))
        return;
      const auto [base, offset] = passes::split_address(kernel_, address);
      by_place.try_emplace({inst.immediate, base, offset * ir::size_of(kernel_.accessed_type(inst).elem)}, value);
    });
    std::vector<Value> runs;
    for (auto lead = by_place.begin(); lead != by_place.end();) {
      runs.push_back(lead->second);
      const auto [memory, base, offset] = lead->first;
      lead = by_place.lower_bound(std::tuple(memory, base, offset - near_bytes));
    }
    add_runs(std::move(runs));
  }

  /// Each round of a loop over planes or columns has a run of its own, which the next gangs go on with.
  void look_at_rounds(Value span) {
    constexpr std::int64_t bytes_ahead = 1024;
    if (!holds_loop(kernel_, span)) return;
    const std::vector<passes::Slope> by_gang = passes::slopes_by_round(kernel_, span);
    const std::vector<bool> is_new = find_new_in_each_row();
    walk(kernel_, kernel_[span].regions[0], [&](Value loop) {
      if (kernel_[loop].op != Op::for_ || holds_loop(kernel_, loop) || ++loops_of_runs_ > most_loops ||
          multiplies_in_rows(loop))
        return;
      const std::vector<passes::Slope> by_round = passes::slopes_by_round(kernel_, loop);
      for_each_move(kernel_[loop].regions[0], [&](Value value) {
        const ir::Inst& inst = kernel_[value];
        const Value address = inst.operands[0];
        if (kernel_.is_invariant(inst.immediate) && is_new[address] && by_gang[address].is(1) &&
            by_round[address].kind == passes::Slope::unknown_number && scalars_side_by_side(inst) > 0) {
          add(value, {.bytes_ahead = bytes_ahead});
        }
      });
    });
  }

  void look_at_inner_loop(Value loop) {
    constexpr ir::Bits most_ways = 8;
    const std::optional<ir::Bits> step = kernel_.constant(kernel_[loop].operands[2]);
    if (!step || passes::known_rounds(kernel_, loop) || holds_loop(kernel_, loop) || ++inner_loops_ > most_loops)
      return;
    const std::vector<passes::Slope> slopes = passes::slopes_by_round(kernel_, loop);
    std::vector<Value> runs;
    for_each_move(kernel_[loop].regions[0], [&](Value value) {
      const passes::Slope slope = slopes[kernel_[value].operands[0]];
      const ir::Bits scalars = scalars_side_by_side(kernel_[value]), advance = slope.value * *step;
      if (slope.kind == passes::Slope::number && scalars > 0 && advance >= scalars && advance <= most_ways * scalars)
        runs.push_back(value);
    });
    add_runs(std::move(runs));
  }

 private:
  /// As in a convolution, whose other rows have the same factors, and leave them in a cache.
  bool multiplies_in_rows(Value loop) const {
    bool multiplies = false;
    walk(kernel_, kernel_[loop].regions[0], [&](Value value) {
      const ir::Inst& inst = kernel_[value];
      multiplies = multiplies || ((inst.op == Op::mul || inst.op == Op::fma) && ir::is_float(inst.type.elem));
    });
    return multiplies && passes::asks_for_rows(kernel_);
  }

  /// For each value, whether the row of the grid changes it other than by where a loop starts. In a flat grid, all.
  std::vector<bool> find_new_in_each_row() const {
    std::vector<bool> is_new(kernel_.insts.size(), !passes::asks_for_rows(kernel_));
    walk(kernel_, ir::Kernel::body, [&](Value value) {
      const ir::Inst& inst = kernel_[value];
      const bool follows =
          ir::is_pure(inst.op) && std::ranges::any_of(inst.operands, [&](Value v) { return is_new[v]; });
      if (follows || (inst.op == Op::cube_pos && inst.immediate != 0)) is_new[value] = true;
    });
    return is_new;
  }

  /// Those of one loop share what the first cache can spare.
  void add_runs(std::vector<Value> runs) {
    constexpr std::int64_t spare_bytes = 20 << 10, nearest = 768, farthest = 6 << 10;
    std::erase_if(runs, [&](Value value) { return !add(value, {}); });
    for (const Value value : runs)
      prefetches[value].bytes_ahead = std::clamp(spare_bytes / std::ssize(runs), nearest, farthest) & -line_bytes;
  }

  /// Those in no loop of the region.
  template <class Visit>
  void for_each_move(ir::RegionId region, const Visit& visit) const {
    for (const Value value : kernel_.regions[region]) {
      const ir::Inst& inst = kernel_[value];
      if (is_global_move(kernel_, inst)) visit(value);
      for (int i = 0; i < ir::region_count(inst.op) && !passes::is_real_loop(kernel_, value); ++i)
        for_each_move(inst.regions[i], visit);
    }
  }

  /// How many a gang's access spans. 0 if they are few, or far apart.
  std::int64_t scalars_side_by_side(const ir::Inst& access) const {
    constexpr std::int64_t most_fields = 8;
    const passes::Spread& spread = uniformity_[access.operands[0]];
    const ir::Type type = kernel_.accessed_type(access);
    if (spread.is_uniform()) return 2 * ir::size_of(type) >= line_bytes ? type.width : 0;
    const std::int64_t stride = spread.stride().value_or(0);
    return stride > 0 && stride <= most_fields * type.width ? stride * std::ssize(spread.offsets) : 0;
  }

  /// Unless it, or an access to the same line, has one already.
  bool add(Value access, Prefetch prefetch) {
    const ir::Inst& inst = kernel_[access];
    const auto [base, offset] = passes::split_address(kernel_, inst.operands[0]);
    const std::int64_t line = offset * ir::size_of(kernel_.accessed_type(inst).elem) / line_bytes;
    return lines_.emplace(inst.immediate, base, line).second && prefetches.try_emplace(access, prefetch).second;
  }

  const ir::Kernel& kernel_;
  const passes::Uniformity& uniformity_;
  bool is_fused_;
  std::set<std::tuple<std::uint64_t, Value, std::int64_t>> lines_;
  std::size_t loops_ = 0, inner_loops_ = 0, loops_of_runs_ = 0;
};

}  // namespace

std::unordered_map<Value, Prefetch> find_prefetches(const ir::Kernel& kernel, const passes::Uniformity& uniformity,
                                                    bool is_fused) {
  PrefetchFinder finder(kernel, uniformity, is_fused);
  walk(kernel, ir::Kernel::body, [&](Value value) { finder.look_at_loop(value); });
  for (const Value value : kernel.regions[ir::Kernel::body]) {
    if (!is_fused && kernel[value].op == Op::cube_pos && kernel[value].immediate == 0)
      finder.look_at_cube(value, ir::Kernel::body, passes::slopes_by(kernel, value),
                          kernel.settings.cube_dim.product() * 2);
  }
  walk(kernel, ir::Kernel::body, [&](Value value) {
    if (kernel[value].op != Op::for_) return;
    if (!passes::is_over_span(kernel, value)) return finder.look_at_inner_loop(value);
    finder.look_at_span(value);
    finder.look_at_rounds(value);
  });
  return std::move(finder.prefetches);
}

/// Lane 0's value in the next round of `loop`, or in a later cube if that is its position, for a sum of products.
/// `known` has those that were worked out.
Ref Body::in_next_round(Value value, Value loop, std::unordered_map<Value, Ref>& known) {
  constexpr std::int64_t cubes_ahead = 2;
  if (const auto found = known.find(value); found != known.end()) return found->second;
  const ir::Inst& inst = kernel_[value];
  const auto next = [&](int operand) { return in_next_round(inst.operands[operand], loop, known); };
  Ref result = held(value);
  if (value == loop) {
    result = code_.binary(LLVMAdd, result,
                          inst.op == Op::for_ ? held(inst.operands[2]) : Code::number_like(result, cubes_ahead));
  } else if (value < loop) {
    return result;
  } else if (inst.op == Op::for_) {
    result = code_.binary(LLVMAdd, result, code_.binary(LLVMSub, next(0), held(inst.operands[0])));
  } else if (inst.op == Op::add || inst.op == Op::sub || inst.op == Op::mul) {
    Ref first = next(0);
    result = code_.binary(inst.op == Op::add ? LLVMAdd : inst.op == Op::sub ? LLVMSub : LLVMMul, first, next(1));
  } else if (inst.op == Op::convert && ir::is_integer(kernel_.type_of(inst.operands[0]).elem)) {
    result = code_.resize(next(0), ir::bits_of(inst.type.elem), true);
  }
  return known[value] = result;
}

void Body::emit_prefetch(Value access) {
  const auto found = variant_.prefetches.find(access);
  if (found == variant_.prefetches.end()) return;
  const ir::Inst& inst = kernel_[access];
  const ir::Type type = kernel_.accessed_type(inst);
  const auto [counter, bytes_ahead] = found->second;
  if (counter == ir::none && variant_.streams.contains(access)) return;
  std::unordered_map<Value, Ref> known;
  Ref index = code_.resize(in_next_round(inst.operands[0], counter, known), 64, true);
  Ref start = code_.offset(base_of(inst.immediate), code_.integer_type(8 * ir::size_of(type.elem)), index);
  if (const auto stream = variant_.streams.find(access); stream != variant_.streams.end()) {
    Ref bits = code_.binary(LLVMAnd, code_.cast(LLVMPtrToInt, start, code_.integer_type(64)),
                            bits_against_streaming(inst.immediate, stream->second));
    start = code_.select(code_.compare(LLVMIntEQ, bits, Code::zero_like(bits)), frame_.launch, start);
  }
  const std::int64_t scalars = std::max<std::int64_t>(lanes_ * *spread(inst.operands[0]).stride(), type.width);
  for (std::int64_t byte = 0; byte < scalars * ir::size_of(type.elem); byte += line_bytes)
    code_.prefetch(code_.byte_offset(start, bytes_ahead + byte),
                   counter == ir::none ? Code::Cache::first : Code::Cache::second);
}

}  // namespace cubelet::cpu
