// From traced IR to machine code. Every function here may be called from several threads at once.
#pragma once

#include <memory>

#include "backends/cpu/use.hpp"
#include "emit/llvm/abi.hpp"
#include "emit/llvm/target.hpp"
#include "ir/kernel.hpp"
#include "passes/explain/remark.hpp"
#include "passes/lanes/conditions.hpp"
#include "passes/lanes/small_sizes.hpp"
#include "passes/tallies.hpp"
#include "runtime/host/items.hpp"

namespace cubelet::cpu {

/// A compiled kernel as plain data, which can be stored.
struct Object {
  std::string bytes;               ///< Object files, each after its size as a `std::uint64_t`.
  std::string symbol;              ///< Of its `Entry`.
  std::int64_t scratch_bytes = 0;  ///< Per thread.
  host::Items items = {};
  std::vector<passes::Tally> tallies = {};
  passes::Conditions conditions = {};
  std::vector<passes::SmallSize> small_sizes = {};
};

/// The object files in it. Throws an error of kind `device` if they are cut short.
std::vector<std::string_view> files_of(const Object& object);

/// `kernel` is what `to_ir` gives.
Object compile(const ir::Kernel& kernel, const Target& target, Use use = exported);

/// The code for `usual_launch` as text.
std::string assembly(const ir::Kernel& kernel, const Target& target);

/// What will be slow in the cubes that lie inside the arrays.
std::vector<passes::Remark> explain(const ir::Kernel& kernel, const Target& target);

/// The version of LLVM.
std::string compiler_version();

/// An object in executable memory, for as long as this lives.
class LoadedObject {
 public:
  /// Throws an error of kind `device` if the bytes are no such object.
  explicit LoadedObject(const Object& object);
  ~LoadedObject();
  Entry entry() const { return entry_; }

 private:
  struct Code;
  std::unique_ptr<Code> code_;
  Entry entry_ = nullptr;
};

}  // namespace cubelet::cpu
