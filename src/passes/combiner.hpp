// Emits pure instructions in their simplest form, each once, and outside the loops that they do not depend on.
#pragma once

#include <unordered_map>

#include "ir/builder.hpp"
#include "passes/ranges.hpp"

namespace cubelet::passes {

class Combiner {
 public:
  /// Emits into `out`. Whoever moves `out` to another region tells this by `enter` and `leave`.
  explicit Combiner(ir::Builder& out);

  /// A value that equals the pure instruction's: a new one, an old one, or a constant.
  ir::Value make(ir::Inst inst);
  /// The same for an operation whose type follows from its operands.
  ir::Value make(ir::Op op, ir::Value a, ir::Value b = ir::none, ir::Value c = ir::none);
  ir::Value constant(ir::Type type, ir::Bits bits) {
    return make({.op = ir::Op::constant, .type = type, .immediate = bits});
  }
  ir::Value integer(ir::Type type, std::int64_t value) { return constant(type, ir::from_integer(type.elem, value)); }
  ir::Value convert(ir::Value value, Elem to);

  /// The value, or a constant if the branches around the current region decide it.
  ir::Value refined(ir::Value value);
  /// Notes that a bool has this value for the rest of the current region.
  void assume(ir::Value condition, bool value);

  /// Remembers that an instruction which is not pure gives `value` for the rest of the current region. `version` tells
  /// apart those that look alike, such as loads before and after a store.
  void remember(const ir::Inst& inst, std::uint32_t version, ir::Value value);
  std::optional<ir::Value> recall(const ir::Inst& inst, std::uint32_t version) const;

  /// Starts a function's body or the kernel's, in the builder's current region.
  void start_body();
  /// Makes `region` current. If it is the body of `loop`, that loop must not be in its own region yet: what is moved
  /// out of it is appended there.
  void enter(ir::RegionId region, ir::Value loop);
  void leave();
  /// Whether the value is defined outside the current region.
  bool is_outer(ir::Value value) { return depth_of(value) + 1 < frames_.size(); }
  /// Runs `emit` as if the current region had not been entered yet.
  template <class Emit>
  ir::Value in_parent(Emit emit) {
    note_depths();
    const Frame frame = frames_.back();
    frames_.pop_back();
    out_.region = frames_.back().region;
    const ir::Value value = emit();
    note_depths();
    frames_.push_back(frame);
    out_.region = frame.region;
    return value;
  }

  const ir::Kernel& kernel() const { return out_.kernel; }
  Ranges ranges;

 private:
  struct Frame {
    ir::RegionId region;
    bool is_loop;
  };
  /// A value, and the region to whose end it holds.
  struct Entry {
    ir::Value value;
    ir::RegionId region;
    std::size_t depth;
  };
  struct Key {
    ir::Op op;
    ir::Type type;
    bool natural;
    std::uint32_t version;
    std::uint64_t immediate;
    std::vector<ir::Value> operands;

    bool operator==(const Key&) const = default;
  };
  struct KeyHash {
    std::size_t operator()(const Key& key) const;
  };

  static Key key_of(const ir::Inst& inst, std::uint32_t version);
  bool holds(const Entry& entry) const {
    return entry.depth < frames_.size() && frames_[entry.depth].region == entry.region;
  }
  Entry here(ir::Value value) const { return {value, frames_.back().region, frames_.size() - 1}; }
  std::optional<ir::Value> fold(const ir::Inst& inst);
  ir::Value place(ir::Inst inst);
  std::size_t depth_of(ir::Value value);
  void note_depths();

  ir::Builder& out_;
  std::vector<Frame> frames_;
  std::vector<std::size_t> depths_;
  std::unordered_map<Key, Entry, KeyHash> made_;
  std::unordered_map<ir::Value, Entry> facts_;
  int assuming_ = 0;
};

/// A simpler value for `inst`, whose operands are simplest already, if a rule of algebra gives one.
std::optional<ir::Value> apply_algebra(Combiner& combiner, const ir::Inst& inst);

}  // namespace cubelet::passes
