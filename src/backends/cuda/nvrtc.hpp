// NVIDIA's run-time compiler, loaded at run time.
#pragma once

#include <string>
#include <vector>

#include "backends/cuda/api.hpp"

namespace cubelet::cuda {

class Nvrtc {
 public:
  /// Loads the newest one whose code a driver for this major version of CUDA runs. It is never unloaded.
  /// Throws an error of kind `device` if there is none.
  explicit Nvrtc(int driver_major);

  /// "13.0".
  const std::string& version() const { return version_; }
  /// What to compile for a GPU: "sm_90a", or for one that is newer than NVRTC, PTX such as "compute_90".
  std::string target_for(int architecture) const;
  /// A cubin for an "sm_" target, and PTX for a "compute_" one. If the source is refused, throws with NVRTC's log:
  /// an error of kind `kernel` if it has PTX of the user's, and else of kind `device`.
  std::string compile(const std::string& source, const std::string& name, const std::string& target,
                      bool line_info = false, bool has_users_ptx = false) const;

 private:
  NvrtcApi api_;
  std::string version_;
  std::vector<int> architectures_;
};

}  // namespace cubelet::cuda
