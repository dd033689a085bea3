#include "backends/gpu/binary.hpp"

#include <xxhash.h>

#include <cstring>

#include "support/fail.hpp"
#include "support/plain_bytes.hpp"

namespace cubelet::gpu {
namespace {

using Step = passes::LaunchTest::Step;

/// The entry point, the notes, the test's steps and the image follow it. A driver trusts an image, so a damaged one
/// must never reach it.
struct Header {
  std::uint64_t checksum;  ///< Of all that follows.
  std::uint64_t version, entry_bytes, notes, steps;
  passes::portable::Interface interface;
};
constexpr std::uint64_t format_version = 2;

std::uint64_t checksum_of(std::string_view stored) { return XXH3_64bits(stored.data() + 8, stored.size() - 8); }

void require(bool holds) {
  if (!holds) fail(ErrorKind::device, {}, "a stored kernel is damaged, or of another version of Cubelet.");
}

}  // namespace

std::string Binary::store() const {
  const std::span<const Step> steps = test ? test->steps() : std::span<const Step>();
  const Header header{0, format_version, entry_point.size(), notes.size(), steps.size(), interface};
  std::string bytes;
  put_plain<Header>(bytes, {&header, 1});
  bytes += entry_point;
  put_plain<std::uint32_t>(bytes, notes);
  put_plain(bytes, steps);
  bytes += image;
  const std::uint64_t checksum = checksum_of(bytes);
  std::memcpy(bytes.data(), &checksum, sizeof checksum);
  return bytes;
}

Binary Binary::restore(std::string_view bytes, std::size_t info_bytes) {
  const std::string_view whole = bytes;
  const Header header = take_plain<Header>(bytes, 1, require).front();
  require(header.checksum == checksum_of(whole) && header.version == format_version);
  const std::vector<char> entry = take_plain<char>(bytes, header.entry_bytes, require);
  Binary binary{
      {}, {entry.begin(), entry.end()}, header.interface, take_plain<std::uint32_t>(bytes, header.notes, require)};
  if (header.steps > 0) {
    binary.test = passes::LaunchTest::of(take_plain<Step>(bytes, header.steps, require), info_bytes);
    require(binary.test.has_value());
  }
  binary.image = bytes;
  return binary;
}

}  // namespace cubelet::gpu
