// A compiled variant of a kernel for any GPU, and the bytes that it is stored as.
#pragma once

#include "passes/launch_test.hpp"
#include "passes/portable/interface.hpp"

namespace cubelet::gpu {

struct Binary {
  std::string image;  ///< What the driver loads.
  std::string entry_point = {};
  passes::portable::Interface interface = {};
  std::vector<std::uint32_t> notes = {};  ///< Whatever else its back end must know to launch it.
  /// If it lacks bounds checks: what a launch must pass to use it.
  std::optional<passes::LaunchTest> test = {};

  std::string store() const;
  /// Throws an error of kind `device` unless `bytes` are what `store` gave. The test may read `info_bytes`.
  static Binary restore(std::string_view bytes, std::size_t info_bytes);
};

}  // namespace cubelet::gpu
