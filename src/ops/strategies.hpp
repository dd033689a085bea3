// The ways in which an operation can be cut up, for CPUs and for GPUs, and the choice among them.
#pragma once

#include <cubelet/runtime/tunable.hpp>

#include "ops/call.hpp"

namespace cubelet::library {

/// Each operation reads the members that it needs, and fits them to the shapes.
struct Plan {
  int units = 0;  ///< Of a cube. 0 is one plane.
  int items = 1;  ///< What a unit has in hand at once.
  int rows = 0, columns = 0, depth = 0;
  int stages = 0, cluster = 1;  ///< Of a pipeline.
};

/// CUBELET_TEST_OPS picks a kind of device and a plan on any device: "cpu 2", "gpu 0", "sm_80 1" or "sm_90 0".
std::string_view forced_kind();
/// Whether the CPU's plans are used.
bool is_like_cpu(const Call& call);
/// About how many cubes keep the device busy. It follows from the kind of device alone, and so does the order of a sum.
inline int enough_cubes(const Call& call) { return is_like_cpu(call) ? 128 : 2048; }

class Strategies {
 public:
  using Work = std::function<void(const Call& call, const Plan& plan)>;

  /// The first plan of each kind is its default.
  Strategies(const std::string& name, std::vector<Plan> for_cpus, std::vector<Plan> for_gpus);
  /// The same plans for every device.
  Strategies(const std::string& name, const std::vector<Plan>& plans) : Strategies(name, plans, plans) {}

  /// Does `work` by the default plan, or with `Config::tune_ops` by the quickest for buffers like these.
  void run(const Call& call, const Buffers& key, const Work& work) const;

 private:
  struct Job {
    const Call& call;
    const Buffers& key;
    const Work& work;
  };
  struct Kind {
    Kind(const std::string& name, std::vector<Plan> all);
    std::vector<Plan> plans;
    Tunable<Job> tuned;
  };

  Kind for_cpus_, for_gpus_;
};

}  // namespace cubelet::library
