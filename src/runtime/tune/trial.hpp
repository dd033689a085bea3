// Running a candidate without a trace in the user's data.
#pragma once

#include "runtime/recording.hpp"

namespace cubelet::detail {

/// What a block held after a candidate ran.
struct Output {
  BlockReference block;
  Elem elem;
  std::vector<char> bytes;
};
using Outputs = std::map<Block*, Output>;

/// How the two differ, if they do. A block that only one of them wrote is compared with what it holds now.
std::optional<std::string> find_difference(const Outputs& first, const Outputs& second, double tolerance);

/// A candidate's launches, turned to scratch copies of the blocks that they write. So it does not matter how the
/// candidate came by a buffer, and buffers that overlap still do.
class Trial {
 public:
  /// Blocks with a serial above `last_serial` are the candidate's own, and need no copy.
  /// With `whole_blocks`, the copies also hold what the launches cannot reach, as `outputs` needs.
  Trial(StreamState& stream, Recording recording, std::uint64_t last_serial, bool whole_blocks);

  /// From fresh copies, by the device's clock. Throws what a kernel reports.
  double run();
  /// After a run.
  Outputs outputs() const;

 private:
  struct Shadow {
    RawBuffer real, copy;  ///< As bytes.
    Elem elem;
  };

  std::vector<Shadow> make_shadows(Recording& recording, std::uint64_t last_serial, bool whole_blocks) const;

  StreamState& stream_;
  std::vector<Shadow> shadows_;
  Replay replay_;
};

}  // namespace cubelet::detail
