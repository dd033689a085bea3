// The tensor cores' instructions, as calls of intrinsics and as the CUDA functions that those name.
#pragma once

#include <map>
#include <span>

#include "ir/builder.hpp"

namespace cubelet::text {

/// A place in a memory, counted in its elements.
struct Pointer {
  std::uint32_t memory;
  ir::Value offset;
};

/// Appends the instructions to a kernel. Sums are f32 for floats, and i32 for bytes.
class Instructions {
 public:
  Instructions(ir::Builder& out, int architecture) : out_(out), architecture_(architecture) {}

  /// One word from each of `blocks` blocks of 8 x 16 bytes. The first `8 * blocks` units each point to a row.
  ir::Value load_blocks(int blocks, Pointer row);
  /// `sums` plus the product of the fragments of 16 rows and of 8 columns, to a depth of 32 bytes.
  ir::Value multiply(Elem left, Elem right, ir::Value rows, ir::Value columns, ir::Value sums);

  /// Lets `wgmma` see what this unit has written to shared memory, once a barrier has followed.
  void publish();
  /// Comes between any other use of the first `count` of `sums` and `multiply_in_group`.
  void begin_group(std::uint32_t sums, int count);
  /// Starts to add 64 rows times `columns` columns, to a depth of 32 bytes. Eight rows of a factor take `stride` bytes.
  void multiply_in_group(std::uint32_t sums, int first, int columns, Pointer left, Pointer right, int stride);
  /// Waits for all that was started.
  void end_group(std::uint32_t sums, int count);

 private:
  ir::Value call(const std::string& text, ir::Type result, std::vector<ir::Value> arguments,
                 std::initializer_list<std::uint32_t> memories = {});

  ir::Builder& out_;
  int architecture_;
  std::map<std::string, std::uint64_t> functions_;
};

/// The body of an intrinsic, with these names for its parameters and for the kernel's memories.
std::string intrinsic_body(const ir::Function& function, std::span<const std::string> parameters,
                           std::span<const std::string> memories);

/// The definition of a function that an intrinsic names.
std::optional<std::string> define_tensor_core_function(std::string_view name);

}  // namespace cubelet::text
