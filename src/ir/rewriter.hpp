// The frame of a pass: copies a kernel instruction by instruction, and lets a subclass emit something else for some.
#pragma once

#include <utility>

#include "ir/builder.hpp"

namespace cubelet::ir {

class Rewriter : public Builder {
 public:
  /// `from` must outlive the rewriter. Memories, messages, locations and names keep their numbers.
  explicit Rewriter(const Kernel& from);
  Rewriter(const Rewriter&) = delete;
  Rewriter& operator=(const Rewriter&) = delete;
  virtual ~Rewriter() = default;

  /// Rewrites every function, then the body, and hands over the result.
  Kernel run();

  const Kernel& source;
  bool changed = false;  ///< For a pass to set, if its caller asks whether it did more than copy.

  /// What a value of the source has become.
  Value mapped(Value old) const { return map_[old]; }
  void bind(Value old, Value replacement) { map_[old] = replacement; }
  /// What an operand of an instruction of the source has become.
  Value operand(Value old, int position) const { return mapped(source[old].operands[position]); }

  /// The instruction with its operands mapped, not yet appended.
  Inst translated(Value old) const;
  /// Appends the instruction as it is, and rewrites its regions.
  Value copy(Value old) { return copy_as(old, translated(old)); }
  /// Appends `inst`, which has as many regions as `old`, and rewrites old's regions into them.
  Value copy_as(Value old, Inst inst);
  /// Rewrites one instruction, and notes what it became.
  void visit(Value old);
  /// Rewrites the instructions of a region of the source into the current one, up to the first jump.
  void visit_region(RegionId old);

 protected:
  /// Emits what `old` becomes, and returns the value that stands for it, or `none`.
  virtual Value rewrite(Value old) { return copy(old); }
  /// Fills the current region from a function's body or the kernel's.
  virtual void rewrite_body(RegionId old) { visit_region(old); }

 private:
  std::vector<Value> map_;
};

/// A pass that needs no state: `change(rewriter, old)` does what `Rewriter::rewrite` does.
template <class Change>
class RewriterOf final : public Rewriter {
 public:
  RewriterOf(const Kernel& from, Change change) : Rewriter(from), change_(std::move(change)) {}

 private:
  Value rewrite(Value old) override { return change_(static_cast<Rewriter&>(*this), old); }
  Change change_;
};

template <class Change>
Kernel rewrite_each(const Kernel& kernel, Change change) {
  return RewriterOf(kernel, std::move(change)).run();
}

}  // namespace cubelet::ir
