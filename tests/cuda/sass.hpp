#pragma once

#include <gtest/gtest.h>

#include <fstream>

#include "../cudalike/code_test.hpp"

namespace cubelet {

/// The instructions of `stem`.cubin, whose whole listing goes to `stem`.sass. The environment names nvdisasm.
inline Disassembly disassemble(const std::string& stem) {
  EXPECT_EQ(std::system(("\"$NVDISASM\" " + stem + ".cubin > " + stem + ".sass").c_str()), 0);
  Disassembly sass;
  std::ifstream file(stem + ".sass");
  for (std::string line; std::getline(file, line);) {
    if (line.find("/*") != line.npos && line.find(';') != line.npos && line.find("NOP") == line.npos)
      sass.instructions.push_back(line);
  }
  return sass;
}

}  // namespace cubelet
