// How a test steps aside. It asks the device, by its properties or by trying, wherever either can tell.
//
// If CUBELET_TEST_SKIPS names a file, the run fails unless the tests that are skipped are just those of its lines that
// ran. `#` starts a comment.
#pragma once

#include "suite.hpp"

/// Runs the statement, and skips the test if that throws an error of kind `unsupported`.
#define SKIP_IF_UNSUPPORTED(...)                                \
  try {                                                         \
    __VA_ARGS__;                                                \
  } catch (const cubelet::Error& error) {                       \
    if (error.kind() != cubelet::ErrorKind::unsupported) throw; \
    GTEST_SKIP() << error.what();                               \
  }

namespace cubelet::suite {

/// Launches a kernel that computes with `double`, for `SKIP_IF_UNSUPPORTED`.
void use_doubles();
/// For a test that leaves out a few of its cases where there are none.
bool has_doubles();

}  // namespace cubelet::suite
