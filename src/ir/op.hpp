// What the columns of the op table (`cubelet/core/op_table.inc`) mean.
#pragma once

#include <cubelet/core/op.hpp>
#include <span>
#include <string_view>

#include "ir/type.hpp"

namespace cubelet::ir {

using detail::Op;

/// How an instruction's type and its operands' types relate. T is the result's type.
enum class Rule : std::uint8_t {
  source,     ///< () -> T
  unary,      ///< (T) -> T
  binary,     ///< (T, T) -> T
  ternary,    ///< (T, T, T) -> T
  compare,    ///< (U, U) -> bool of the same width
  select,     ///< (bool of the same width, T, T) -> T
  convert,    ///< (U of the same width) -> T
  scale,      ///< (T, i32 of the same width) -> T
  exponent,   ///< (U) -> i32 of the same width
  splat,      ///< (scalar) -> T
  compose,    ///< (scalar...) -> T
  extract,    ///< (vector) -> scalar
  get,        ///< (variable) -> T
  set,        ///< (variable, U)
  load,       ///< (address, guard) -> T
  store,      ///< (address, guard, U)
  update,     ///< (address, guard, T) -> T
  exchange,   ///< (address, guard, T, T) -> T
  shuffle,    ///< (T, i32) -> T
  dot,        ///< (T, U, V) -> T
  statement,  ///< ()
  branch,     ///< (bool)
  call,       ///< As its function says.
  report,     ///< As its message says.
  transfer,   ///< (index...), as many as `ir/transfer.hpp` says
  matrix,     ///< As `find_matrix_fault` says.
};

/// The scalar types that an operation works on. `bits` is the integers and bool.
enum class Domain : std::uint8_t { any, number, integer, floating, bits };

enum class Effect : std::uint8_t {
  pure,      ///< Depends on its operands alone, and may run anywhere.
  pinned,    ///< Pure, but stays where it is.
  variable,  ///< Makes, reads or writes a variable.
  read,      ///< Reads its memory.
  write,     ///< Writes its memory, or must be treated as if it did.
  fence,     ///< Orders all memory.
  plane,     ///< Depends on which units of the plane are active.
  barrier,   ///< The cube meets here. Orders all memory.
  control,   ///< Has regions.
  jump,
  call,
  output,
};

/// Computes one component of a result of type `to`. `from` is the first operand's type.
using Fold = Bits (*)(Elem to, Elem from, Bits a, Bits b, Bits c);

struct OpInfo {
  std::string_view name;
  Rule rule;
  Domain domain;
  Effect effect;
  Fold fold;         ///< Null unless the operation works per component.
  bool approximate;  ///< Devices may differ from `fold` by a few ULP.
};

/// Indexed by `Op`.
extern const std::span<const OpInfo> op_table;

inline const OpInfo& info(Op op) { return op_table[static_cast<std::size_t>(op)]; }
inline bool is_pure(Op op) { return info(op).effect == Effect::pure; }
inline bool is_jump(Op op) { return info(op).effect == Effect::jump; }
inline bool is_loop(Op op) { return op == Op::loop || op == Op::for_; }
inline bool is_access(Op op) { return info(op).rule >= Rule::load && info(op).rule <= Rule::exchange; }
inline bool only_reads(Op op) { return op == Op::load || op == Op::atomic_load; }
inline bool is_atomic(Op op) { return is_access(op) && op != Op::load && op != Op::store; }
inline int region_count(Op op) { return op == Op::if_ ? 2 : is_loop(op) || op == Op::each ? 1 : 0; }

/// Whether the active units of a plane must run it together.
inline bool meets_plane(Op op) { return info(op).effect == Effect::plane || op == Op::sync_plane; }

bool accepts(Domain domain, Elem elem);

/// Whether it is an atomic add, min, max, and, or or xor.
inline bool combines(Op op) { return info(op).rule == Rule::update && op != Op::atomic_exchange; }
/// The operation that such an atomic applies: `add` for `atomic_add`.
Op combiner_of(Op atomic);

/// The value that changes nothing under `combine`, which is add, mul, min, max, bit_and, bit_or or bit_xor.
/// For floats it is +0 under add, and NaN under min and max.
Bits identity(Op combine, Elem elem);

}  // namespace cubelet::ir
