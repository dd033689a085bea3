// The commands of the `cubelet` program. Each prints its result, or throws.
#pragma once

#include <string>

namespace cubelet::cli {

void show_devices(bool as_json);
void show_cache(bool as_json);
/// An empty `device` is the best.
void measure(const std::string& device, bool as_json);

}  // namespace cubelet::cli
