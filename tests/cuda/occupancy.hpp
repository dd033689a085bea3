// What a kernel takes of an H100's multiprocessor.
#pragma once

#include <iostream>

#include "sass.hpp"

namespace cubelet {

struct Occupancy {
  std::int64_t cubes = 0, units = 0, shared_bytes = 0, registers = 0;

  /// From `stem`.sass, and from what the shim has noted of its last launch.
  explicit Occupancy(const std::string& stem) {
    std::ifstream(stem + ".launch") >> cubes >> units >> shared_bytes;
    std::ifstream file(stem + ".sass");
    std::string word;
    for (const char* next : {"EIATTR_REGCOUNT", ".word", ".word"}) {
      while (file >> word && word != next) continue;
    }
    file >> std::hex >> registers;
    EXPECT_GT(cubes * registers, 0) << stem;
  }

  /// Four schedulers have 16,384 registers each, which units take in eights. A cube takes 1 KiB of the 228 for itself.
  std::int64_t resident() const {
    if (units * registers == 0) return 0;
    const std::int64_t planes = std::min<std::int64_t>(16384 / ((registers + 7) / 8 * 8 * 32) * 4, 64);
    return std::min(
        {planes / ((units + 31) / 32), 228 * 1024 / ((shared_bytes + 127) / 128 * 128 + 1024), std::int64_t{32}});
  }

  void print(const std::string& title, std::ptrdiff_t spills) const {
    std::cout << "| " << title << " | " << units << " | " << registers << " | " << spills << " | "
              << (shared_bytes + 1023) / 1024 << " | " << resident() << " | " << resident() * units / 32 << " |\n";
  }
};

}  // namespace cubelet
