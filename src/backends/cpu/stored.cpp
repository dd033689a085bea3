#include "backends/cpu/stored.hpp"

#include <algorithm>

#include "ir/info_layout.hpp"
#include "support/fail.hpp"
#include "support/plain_bytes.hpp"

namespace cubelet::cpu {
namespace {

using Step = passes::LaunchTest::Step;

/// The test, the tallies, the symbol and the object files follow it.
struct Header {
  std::int64_t scratch_bytes;
  host::Items items;
  std::uint64_t steps, tallies, symbol_size;
};

}  // namespace

std::string to_bytes(const Object& object) {
  const std::span<const Step> steps = object.test ? object.test->steps() : std::span<const Step>();
  const Header header{object.scratch_bytes, object.items, steps.size(), object.tallies.size(), object.symbol.size()};
  std::string bytes;
  put_plain<Header>(bytes, {&header, 1});
  put_plain(bytes, steps);
  put_plain<passes::Tally>(bytes, object.tallies);
  return bytes + object.symbol + object.bytes;
}

Object from_bytes(std::string_view bytes, const ir::Kernel& kernel) {
  const auto require = [size = bytes.size()](bool holds) {
    if (!holds) fail(ErrorKind::device, {}, "these {} bytes are no kernel for the cpu device.", size);
  };
  const Header header = take_plain<Header>(bytes, 1, require).front();
  Object object;
  object.test = passes::LaunchTest::of(take_plain<Step>(bytes, header.steps, require), ir::InfoLayout(kernel).size());
  object.tallies = take_plain<passes::Tally>(bytes, header.tallies, require);
  const std::vector<char> symbol = take_plain<char>(bytes, header.symbol_size, require);
  const std::vector<std::uint32_t> buffers = kernel.memories_in(ir::Space::global);
  const auto fits = [&](const passes::Tally& tally) {
    return tally.binding < buffers.size() && kernel.memories[buffers[tally.binding]].type == ir::Type(tally.elem);
  };
  require(!bytes.empty() && (object.test || header.steps == 0) && header.tallies <= passes::most_tallies &&
          std::ranges::all_of(object.tallies, fits) && header.items.width > 0 && header.items.batch > 0 &&
          header.items.axis >= 0 && header.items.axis < 3);
  object.symbol.assign(symbol.begin(), symbol.end());
  object.bytes = bytes;
  object.scratch_bytes = header.scratch_bytes;
  object.items = header.items;
  return object;
}

}  // namespace cubelet::cpu
