#include "backends/cpu/stored.hpp"

#include <algorithm>
#include <array>

#include "ir/info_layout.hpp"
#include "support/fail.hpp"
#include "support/plain_bytes.hpp"

namespace cubelet::cpu {
namespace {

using Step = passes::LaunchTest::Step;

/// The formulas, the tallies, the small sizes, the symbol and the object files follow it.
struct Header {
  std::int64_t scratch_bytes;
  host::Items items;
  std::array<std::uint64_t, 5> steps;  ///< Of the three tests, and of the columns and the rows of the grid.
  std::uint64_t tallies, small_sizes, symbol_size;
};

}  // namespace

std::string to_bytes(const Object& object) {
  const auto steps_of = [](const std::optional<passes::LaunchTest>& test) {
    return test ? std::span(test->steps()) : std::span<const Step>();
  };
  const passes::Conditions& conditions = object.conditions;
  std::array<std::span<const Step>, 5> formulas = {steps_of(conditions.premise), steps_of(conditions.whole_pixels),
                                                   steps_of(conditions.in_range)};
  if (conditions.regrid)
    formulas[3] = conditions.regrid->columns.steps(), formulas[4] = conditions.regrid->rows.steps();
  Header header{object.scratch_bytes,      object.items,        {}, object.tallies.size(),
                object.small_sizes.size(), object.symbol.size()};
  std::ranges::transform(formulas, header.steps.begin(), std::ranges::size);
  std::string bytes;
  put_plain<Header>(bytes, {&header, 1});
  for (const std::span<const Step> steps : formulas) put_plain(bytes, steps);
  put_plain<passes::Tally>(bytes, object.tallies);
  put_plain<passes::SmallSize>(bytes, object.small_sizes);
  return bytes + object.symbol + object.bytes;
}

Object from_bytes(std::string_view bytes, const ir::Kernel& kernel) {
  const auto require = [size = bytes.size()](bool holds) {
    if (!holds) fail(ErrorKind::device, {}, "these {} bytes are no kernel for the cpu device.", size);
  };
  const Header header = take_plain<Header>(bytes, 1, require).front();
  Object object;
  const auto take_formula = [&](std::uint64_t steps) {
    auto formula = passes::LaunchTest::of(take_plain<Step>(bytes, steps, require), ir::InfoLayout(kernel).size());
    require(formula || steps == 0);
    return formula;
  };
  passes::Conditions& conditions = object.conditions;
  conditions.premise = take_formula(header.steps[0]);
  conditions.whole_pixels = take_formula(header.steps[1]);
  conditions.in_range = take_formula(header.steps[2]);
  const auto columns = take_formula(header.steps[3]), rows = take_formula(header.steps[4]);
  if (columns && rows) conditions.regrid = {*columns, *rows};
  object.tallies = take_plain<passes::Tally>(bytes, header.tallies, require);
  object.small_sizes = take_plain<passes::SmallSize>(bytes, header.small_sizes, require);
  const auto is_in_info = [size = ir::InfoLayout(kernel).size()](const passes::SmallSize& each) {
    return each.bytes <= 8 && each.offset < size && each.offset + each.bytes <= size;
  };
  require(header.small_sizes <= passes::most_small_sizes && std::ranges::all_of(object.small_sizes, is_in_info));
  const std::vector<char> symbol = take_plain<char>(bytes, header.symbol_size, require);
  const std::vector<std::uint32_t> buffers = kernel.memories_in(ir::Space::global);
  const auto fits = [&](const passes::Tally& tally) {
    return tally.binding < buffers.size() && kernel.memories[buffers[tally.binding]].type == ir::Type(tally.elem);
  };
  require(!bytes.empty() && columns.has_value() == rows.has_value() && header.tallies <= passes::most_tallies &&
          std::ranges::all_of(object.tallies, fits) && header.items.width > 0 && header.items.batch > 0 &&
          header.items.axis >= 0 && header.items.axis < 3);
  object.symbol.assign(symbol.begin(), symbol.end());
  object.bytes = bytes;
  object.scratch_bytes = header.scratch_bytes;
  object.items = header.items;
  return object;
}

}  // namespace cubelet::cpu
