#include "runtime/device_name.hpp"

#include <fmt/ranges.h>

#include <charconv>

#include "support/fail.hpp"
#include "support/spelling.hpp"

namespace cubelet::runtime {

std::string DeviceName::text() const {
  return driver->numbered ? fmt::format("{}:{}", driver->name, index) : driver->name;
}

DeviceName parse_device_name(std::string_view text, detail::Location where) {
  const std::size_t colon = text.find(':');
  const std::string kind = normalised(text.substr(0, colon));
  std::vector<std::string> kinds;
  for (const backend::Driver& driver : backend::drivers()) {
    kinds.emplace_back(driver.name);
    if (kind != driver.name) continue;
    DeviceName name{&driver};
    if (colon == std::string_view::npos) return name;
    const std::string number = normalised(text.substr(colon + 1));
    const auto [rest, error] = std::from_chars(number.data(), number.data() + number.size(), name.index);
    if (error != std::errc() || rest != number.data() + number.size() || name.index < 0) {
      fail(ErrorKind::argument, where, "\"{}\" is no device: a number follows the colon, as in \"{}:0\".", text, kind);
    }
    return name;
  }
  fail(ErrorKind::argument, where, "there is no device \"{}\". Did you mean \"{}\"?\nThe back ends are {}.", text,
       nearest_name(kind, kinds), fmt::join(kinds, ", "));
}

}  // namespace cubelet::runtime
