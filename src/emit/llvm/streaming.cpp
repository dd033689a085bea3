#include "emit/llvm/streaming.hpp"

#include <algorithm>
#include <set>

#include "emit/llvm/body.hpp"
#include "emit/llvm/target.hpp"
#include "passes/addresses.hpp"
#include "passes/gang_loop.hpp"
#include "passes/slopes.hpp"
#include "passes/structure.hpp"

namespace cubelet::cpu {
namespace {

using ir::Op;
using ir::Value;

constexpr int shortest_store = 16;
constexpr std::int64_t long_run_bytes = 1024, most_bytes_of_unit = 256;
constexpr std::size_t most_streams = 32;

class StreamFinder {
 public:
  StreamFinder(const ir::Kernel& kernel, const passes::Uniformity& uniformity, int lanes, int register_bytes)
      : kernel_(kernel),
        uniformity_(uniformity),
        lanes_(lanes),
        register_bytes_(register_bytes),
        is_read_(kernel.memories.size()) {
    std::vector<bool> is_loaded(kernel.memories.size());
    walk(kernel, [&](Value value) {
      if (ir::is_access(kernel[value].op) && kernel[value].op != Op::store) is_loaded[kernel[value].immediate] = true;
    });
    for (std::size_t memory = 0; memory < is_read_.size(); ++memory) {
      for (std::size_t other = 0; other < is_read_.size(); ++other)
        is_read_[memory] = is_read_[memory] || (is_loaded[other] && kernel.may_overlap(memory, other));
    }
    scan(ir::Kernel::body, ir::none, true);
  }

  std::unordered_map<Value, Stream> streams;

 private:
  int bytes_of(const ir::Inst& store) const { return lanes_ * ir::size_of(kernel_.accessed_type(store)); }

  bool can_stream(const ir::Inst& inst) const {
    return inst.op == Op::store && kernel_.memories[inst.immediate].space == ir::Space::global &&
           !is_read_[inst.immediate] && kernel_.constant(inst.operands[1]) == 1 &&
           bytes_of(inst) % shortest_store == 0 &&
           uniformity_[inst.operands[0]].stride() == kernel_.accessed_type(inst).width;
  }

  /// Whether each round of `loop` stores where the one before left off, for long, and nowhere else. Several runs of
  /// lines that are half filled take many times as long.
  bool makes_long_run(const ir::Inst& store, Value loop) const {
    std::size_t stores = 0;
    walk(kernel_, kernel_[loop].regions[0], [&](Value value) { stores += can_stream(kernel_[value]) ? 1 : 0; });
    const std::optional<ir::Bits> step = kernel_.constant(kernel_[loop].operands[2]);
    const std::int64_t rounds = passes::known_rounds(kernel_, loop).value_or(long_run_bytes);
    // The last gang of a span may be moved back.
    const std::vector<Value>& body = kernel_.regions[kernel_[loop].regions[0]];
    const bool moves = kernel_[body.front()].op == Op::min && passes::is_over_span(kernel_, loop);
    const passes::Slope slope =
        (moves ? passes::slopes_by(kernel_, body.front()) : passes::slopes_by_round(kernel_, loop))[store.operands[0]];
    return step && stores == 1 && std::min(rounds, long_run_bytes) * bytes_of(store) >= long_run_bytes &&
           slope.kind == passes::Slope::number &&
           static_cast<ir::Bits>(slope.value) * *step ==
               static_cast<ir::Bits>(lanes_) * kernel_.accessed_type(store).width;
  }

  /// `is_bounded`: no loop around has a number of rounds that depends on the arguments.
  void scan(ir::RegionId region, Value loop, bool is_bounded) {
    for (const Value value : kernel_.regions[region]) {
      const ir::Inst& inst = kernel_[value];
      if (can_stream(inst) && looked_at_++ < most_streams) {
        const int bytes = bytes_of(inst);
        const std::int64_t bytes_of_unit = is_bounded ? most_bytes_of_unit : 0;
        if (loop != ir::none && makes_long_run(inst, loop)) {
          streams[value] = {std::min(bytes & -bytes, register_bytes_), bytes_of_unit};
        } else if (bytes % line_bytes == 0) {
          streams[value] = {line_bytes, bytes_of_unit};
        }
      }
      const bool is_for = inst.op == Op::for_;
      const bool stays_bounded =
          is_bounded && (!is_for || passes::known_rounds(kernel_, value) || passes::is_over_span(kernel_, value));
      for (int i = 0; i < ir::region_count(inst.op); ++i) scan(inst.regions[i], is_for ? value : loop, stays_bounded);
    }
  }

  const ir::Kernel& kernel_;
  const passes::Uniformity& uniformity_;
  int lanes_, register_bytes_;
  std::vector<bool> is_read_;
  std::size_t looked_at_ = 0;
};

/// Several long runs of streaming stores, as into the planes of a result, are no quicker, and up to twice as slow.
bool has_several_runs(const ir::Kernel& kernel, const std::unordered_map<Value, Stream>& streams) {
  bool found = false;
  walk(kernel, ir::Kernel::body, [&](Value loop) {
    if (kernel[loop].op != Op::for_ || !passes::is_over_span(kernel, loop)) return;
    const auto look_at = [&](const auto& self, ir::RegionId region, std::set<Value> starts) -> void {
      for (const Value value : kernel.regions[region]) {
        const ir::Inst& inst = kernel[value];
        if (streams.contains(value)) starts.insert(passes::split_address(kernel, inst.operands[0]).first);
        for (int i = 0; i < ir::region_count(inst.op); ++i) self(self, inst.regions[i], starts);
      }
      found = found || starts.size() > 1;
    };
    look_at(look_at, kernel[loop].regions[0], {});
  });
  return found;
}

}  // namespace

std::unordered_map<Value, Stream> find_streams(const ir::Kernel& kernel, const passes::Uniformity& uniformity,
                                               int lanes, int register_bytes) {
  std::unordered_map<Value, Stream> streams = StreamFinder(kernel, uniformity, lanes, register_bytes).streams;
  if (streams.size() > 1 && has_several_runs(kernel, streams)) streams.clear();
  return streams;
}

Ref Body::bits_against_streaming(std::uint64_t memory, const Stream& stream) {
  const auto wide = [&](Op op, std::uint64_t which) {
    return emit_source({.op = op, .type = kernel_.index(), .immediate = which});
  };
  const Ref sizes[] = {wide(Op::length, memory), wide(Op::cube_count, 0), wide(Op::cube_count, 1),
                       wide(Op::cube_count, 2)};
  Ref bits = code_.at_entry([&] {
    const auto size = [&](int i) { return code_.resize(sizes[i], 64, true); };
    const std::int64_t fewest = streamed_bytes / ir::size_of(kernel_.memories[memory].type);
    Ref is_large = code_.compare(LLVMIntSGE, size(0), code_.integer(64, fewest));
    if (stream.bytes_of_unit != 0) {
      Ref cubes = code_.binary(LLVMMul, code_.binary(LLVMMul, size(1), size(2)), size(3));
      const std::int64_t fewest_cubes = streamed_bytes / stream.bytes_of_unit / kernel_.settings.cube_dim.product();
      is_large = code_.binary(LLVMAnd, is_large, code_.compare(LLVMIntSGE, cubes, code_.integer(64, fewest_cubes)));
    }
    return code_.select(is_large, code_.integer(64, stream.alignment - 1), code_.integer(64, -1));
  });
  return frame_.bits_against_streaming != nullptr ? code_.binary(LLVMOr, bits, frame_.bits_against_streaming) : bits;
}

}  // namespace cubelet::cpu
