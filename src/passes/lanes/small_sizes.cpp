#include "passes/lanes/small_sizes.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "ir/info_layout.hpp"
#include "ir/rewriter.hpp"
#include "passes/addresses.hpp"
#include "passes/slopes.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;

constexpr std::uint16_t largest_flag = 3, largest_factor = 4, largest_window = 7, largest_divisor = 64;
/// A key has four bits for each size, which pick one of these. The first stands for any other value.
constexpr std::array<std::uint64_t, 16> values = {UINT64_MAX, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 16, 32, 64};

bool is_size(const ir::Inst& inst) {
  return ir::InfoLayout::reads_info(inst.op) && inst.op != Op::length && !ir::is_float(inst.type.elem);
}

class SizeFinder {
 public:
  explicit SizeFinder(const Kernel& kernel)
      : kernel_(kernel),
        layout_(kernel),
        is_part_(find_address_parts(kernel)),
        stores_(find_holders(kernel, [](const ir::Inst& inst) { return inst.op == Op::store; })) {
    const std::vector<Slope> slopes = slopes_within_row(kernel);
    walk(kernel, Kernel::body, [&](Value value) {
      const ir::Inst& inst = kernel[value];
      const int sides = inst.op == Op::mul ? 2 : inst.op == Op::div || inst.op == Op::rem ? 1 : 0;
      for (int side = 0; side < sides && is_part_[value]; ++side) {
        const Slope slope = slopes[inst.operands[side]];
        if (!slope.is(1) && !slope.is(-1)) continue;
        inst.op == Op::mul ? add(inst.operands[1 - side], largest_factor, true) : add_divisor(inst.operands[1]);
      }
    });
    find_loops(Kernel::body, false);
    find_flags(slopes);
    if (std::ranges::count(sizes, 0, &SmallSize::is_enough) == std::ssize(sizes)) sizes.clear();
  }

  std::vector<SmallSize> sizes;

 private:
  void add(Value value, std::uint16_t largest, bool is_enough, bool is_flag = false) {
    while (kernel_[value].op == Op::convert) value = kernel_[value].operands[0];
    if (!is_size(kernel_[value])) return;
    const std::uint64_t offset = layout_.offset_of(kernel_[value]);
    auto size = std::ranges::find(sizes, offset, &SmallSize::offset);
    if (size == sizes.end() && sizes.size() == most_small_sizes) return;
    if (size == sizes.end())
      size = sizes.insert(size, {offset, static_cast<std::uint16_t>(ir::size_of(kernel_[value].type)), 0, 0, 0});
    size->largest = std::max(size->largest, largest);
    size->is_enough |= is_enough ? 1 : 0;
    size->is_flag |= is_flag ? 1 : 0;
  }

  /// It may be a share of a size, as in `x % (size / 2)` or `channel / (channels / groups)`.
  void add_divisor(Value divisor) {
    const ir::Inst& share = kernel_[divisor];
    if (share.op != Op::div && share.op != Op::shift_right) return add(divisor, largest_divisor, true);
    add(share.operands[0], largest_divisor, true);
    add(share.operands[1], largest_divisor, false);
  }

  void add_flag(Value condition) {
    while (kernel_[condition].op == Op::bit_not) condition = kernel_[condition].operands[0];
    const ir::Inst& test = kernel_[condition];
    const bool is_one_value =
        test.op == Op::eq && kernel_.constant(test.operands[1]).value_or(UINT64_MAX) <= largest_flag;
    add(is_one_value ? test.operands[0] : condition, largest_flag, true, true);
  }

  /// Those that pick between subscripts in which neighbours are not equally far apart, or between loads in a loop.
  void find_flags(const std::vector<Slope>& slopes) {
    const std::vector<bool> loads = find_holders(kernel_, [](const ir::Inst& inst) { return inst.op == Op::load; });
    walk_weighted(kernel_, Kernel::body, [&](Value value, double times) {
      const ir::Inst& inst = kernel_[value];
      if (inst.op == Op::if_ && times > 1 && loads[value] && !kernel_.regions[inst.regions[1]].empty())
        add_flag(inst.operands[0]);
      if (inst.op != Op::select || !is_part_[value]) return;
      const Slope yes = slopes[inst.operands[1]], no = slopes[inst.operands[2]];
      if (yes.kind != no.kind || yes.value != no.value) add_flag(inst.operands[0]);
    });
  }

  /// The sizes that are added up or clamped into a bound.
  void add_terms(Value bound, bool is_enough, int depth = 0) {
    constexpr int deepest = 4;
    constexpr Op sums[] = {Op::add, Op::sub, Op::neg, Op::min, Op::max, Op::convert};
    const ir::Inst& inst = kernel_[bound];
    add(bound, largest_window, is_enough);
    const bool scales = inst.op == Op::mul && kernel_.constant(inst.operands[1]);
    if (depth == deepest || (!scales && std::ranges::count(sums, inst.op) == 0)) return;
    for (const Value term : inst.operands) add_terms(term, is_enough, depth + 1);
  }

  /// A loop in another is likely to go over a window. One that stores gains little from being written out.
  void find_loops(ir::RegionId region, bool is_nested) {
    for (const Value value : kernel_.regions[region]) {
      const ir::Inst& inst = kernel_[value];
      const bool counts = inst.op == Op::for_ && is_part_[value];
      for (int i = 0; counts && i < 2; ++i) add_terms(inst.operands[i], is_nested && !stores_[value]);
      for (int i = 0; i < ir::region_count(inst.op); ++i) find_loops(inst.regions[i], counts || is_nested);
    }
  }

  const Kernel& kernel_;
  ir::InfoLayout layout_;
  std::vector<bool> is_part_, stores_;
};

}  // namespace

std::vector<SmallSize> find_small_sizes(const Kernel& kernel) { return SizeFinder(kernel).sizes; }

std::uint64_t key_of_small_sizes(std::span<const SmallSize> sizes, std::span<const std::uint64_t> info) {
  std::uint64_t key = 0;
  bool is_enough = false;
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    std::uint64_t value = 0;
    std::memcpy(&value, reinterpret_cast<const char*>(info.data()) + sizes[i].offset, sizes[i].bytes);
    if ((value == 0 && sizes[i].is_flag == 0) || value > sizes[i].largest) continue;
    const std::uint64_t code = (std::ranges::find(values, value) - values.begin()) % values.size();
    key |= code << 4 * i;
    is_enough = is_enough || (code != 0 && sizes[i].is_enough != 0);
  }
  return is_enough ? key : 0;
}

Kernel compile_in(const Kernel& kernel, std::span<const SmallSize> sizes, std::uint64_t key) {
  const ir::InfoLayout layout(kernel);
  const auto change = [&](ir::Rewriter& out, Value old) {
    for (std::size_t i = 0; i < sizes.size() && is_size(kernel[old]); ++i) {
      const std::uint64_t code = key >> 4 * i & 15;
      if (code != 0 && sizes[i].offset == layout.offset_of(kernel[old]))
        return out.constant(kernel[old].type, values[code]);
    }
    return out.copy(old);
  };
  return checked(ir::rewrite_each(kernel, change), "compile_in");
}

}  // namespace cubelet::passes
