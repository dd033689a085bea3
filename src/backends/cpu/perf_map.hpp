// Names for JIT code in Linux's `perf`, which looks them up in /tmp/perf-PID.map.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace cubelet::cpu {

/// Whether CUBELET_PERF_MAP asks for the map. Nothing removes the file, so it is not written unasked.
bool wants_perf_map();

/// Lists the functions of an object file that has been loaded. `address_of` finds an exported symbol, or gives 0.
void add_to_perf_map(std::string_view object_file, const std::function<std::uint64_t(const std::string&)>& address_of);

}  // namespace cubelet::cpu
