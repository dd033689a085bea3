// The tensor cores' instructions, as calls of intrinsics and as the CUDA functions that those name.
#pragma once

#include "passes/intrinsic.hpp"
#include "passes/matrices/fragments.hpp"

namespace cubelet::text {

/// A factor as a descriptor of `wgmma` gives it. The manual calls the distances the leading and the stride byte offset.
struct Described {
  passes::Pointer start;
  int leading, stride;
  Swizzle swizzle = Swizzle::none;
  bool is_transposed = false;  ///< Whether its lines run across the depth.
  int further = 0;             ///< Bytes from `start`.
};

/// Appends the instructions to a kernel. Sums are f32 for floats, and i32 for bytes.
class Instructions : private passes::Intrinsics {
 public:
  Instructions(ir::Builder& out, int architecture) : Intrinsics(out), architecture_(architecture) {}

  /// One word from each of `blocks` blocks of 8 x 16 bytes. The first `8 * blocks` units each point to a row.
  ir::Value load_blocks(int blocks, passes::Pointer row, bool transposes = false);
  /// Two neighbouring components.
  ir::Value pair_of(ir::Value vector, int first);
  /// `sums` plus the product of the fragments of 16 rows and of 8 columns, to a depth of 32 bytes.
  ir::Value multiply(Elem left, Elem right, ir::Value rows, ir::Value columns, ir::Value sums);

  /// Lets `wgmma` see what this unit has written to shared memory, once a barrier has followed.
  void publish();
  /// Comes between any other use of the first `count` of `sums` and `multiply_in_group`.
  void begin_group(std::uint32_t sums, int count);
  /// Starts to add 64 rows times `columns` columns, to a depth of 32 bytes.
  void multiply_in_group(std::uint32_t sums, int first, int columns, const Described& left, const Described& right);
  /// The same, where the rows are four of a unit's `words` from `first` on.
  void multiply_words_in_group(std::uint32_t sums, int columns, std::uint32_t words, int first, const Described& right);
  /// Waits for all groups but the last `pending`.
  void end_group(std::uint32_t sums, int count, int pending);
  void wait_for_groups();
  /// Keeps the compiler from moving what makes or uses these registers past this place.
  void pin(std::uint32_t registers, int count);

 private:
  int architecture_;
};

/// The definition of a function that an intrinsic names.
std::optional<std::string> define_tensor_core_function(std::string_view name);

}  // namespace cubelet::text
