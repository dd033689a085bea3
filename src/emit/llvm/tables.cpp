// Loads from tables that are small enough to be picked from in registers.
#include <algorithm>

#include "emit/llvm/body.hpp"
#include "emit/llvm/permutes.hpp"

namespace cubelet::cpu {

using ir::Op;
using ir::Value;

/// How many elements of its memory a scattered load can reach, if registers hold them all. Otherwise 0.
int Body::reach_in_table(const ir::Inst& load) const {
  const ir::Memory& memory = kernel_.memories[load.immediate];
  const bool is_global = memory.space == ir::Space::global;
  if (!spread(load.operands[0]).varying || load.type != memory.type || load.type.width != 1 ||
      load.type.elem == Elem::boolean || (is_global && !kernel_.is_invariant(load.immediate)) ||
      memory.element_words() == 0) {
    return 0;
  }
  passes::Wide reach = variant_.ranges[load.operands[0]].high + 1;
  if (!is_global) reach = std::min<passes::Wide>(reach, memory.count);
  return reach > 0 && reach <= longest_table(code_.target, ir::size_of(load.type), lanes_) ? static_cast<int>(reach)
                                                                                           : 0;
}

Ref Body::emit_table_load(const ir::Inst& load, int reach) {
  const ir::Memory& memory = kernel_.memories[load.immediate];
  Ref base = base_of(load.immediate);
  Ref count = memory.space == ir::Space::global ? length_of_buffer(load.immediate) : code_.integer(32, memory.count);
  const auto read = [&] {
    return load_table(code_, base, code_.binary(LLVMMul, count, Code::number_like(count, memory.element_words())),
                      ir::size_of(load.type), reach, lanes_);
  };
  Ref table = memory.space == ir::Space::shared ? read() : code_.at_entry(read);
  Ref picked = pick_from_table(code_, table, varying(load.operands[0]));
  if (kernel_.constant(load.operands[1]) != 1) picked = code_.zero_unless(varying(load.operands[1]), picked);
  return code_.cast(LLVMBitCast, picked, code_.vector_type(load.type.elem, lanes_));
}

/// For a load at `row + column` that only checks its column, which is a byte's worth of data: that row. It is `none`
/// if the column is all of the address.
std::optional<Value> Body::row_of_lookup(const ir::Inst& load) const {
  constexpr passes::Range of_bytes = {-256, 256};
  const ir::Memory& memory = kernel_.memories[load.immediate];
  const ir::Inst &address = kernel_[load.operands[0]], &check = kernel_[load.operands[1]];
  if (check.op != Op::in_range || memory.space != ir::Space::global || load.type != memory.type ||
      load.type.width != 1 || ir::size_of(load.type) != 4 || address.type != Elem::i32 || memory.element_words() != 1 ||
      longest_table(code_.target, 4, lanes_) == 0 || !variant_.parts.lengths.empty()) {
    return std::nullopt;
  }
  const Value column = check.operands[0];
  if (variant_.patterns[column] != Likely::data || !variant_.ranges[column].within(of_bytes) ||
      !is_uniform(check.operands[1]))
    return std::nullopt;
  if (load.operands[0] == column) return ir::none;
  if (address.op != Op::add || std::ranges::count(address.operands, column) != 1) return std::nullopt;
  const Value row = address.operands[address.operands[0] == column ? 1 : 0];
  return is_uniform(row) ? std::optional(row) : std::nullopt;
}

/// Picks from a register if the row turns out to fit one.
Ref Body::emit_lookup(const ir::Inst& load, Value row) {
  const int words = has_wide_permutes(code_.target, 4) ? 16 : 8;
  const ir::Inst& check = kernel_[load.operands[1]];
  Ref start = row == ir::none ? code_.integer(32, 0) : held(row), length = length_of_buffer(load.immediate);
  Ref fits = code_.binary(LLVMAnd, code_.compare(LLVMIntULE, held(check.operands[1]), code_.integer(32, words)),
                          code_.compare(LLVMIntULE, start, length));
  Ref result = code_.variable(code_.constant_vector(load.type.elem, lanes_, 0));
  const auto pick = [&] {
    Ref first = code_.offset(base_of(load.immediate), code_.integer_type(32), code_.resize(start, 64, false));
    Ref count = code_.intrinsic("llvm.smin", {held(check.operands[1]), code_.binary(LLVMSub, length, start)});
    Ref picked = pick_from_table(code_, load_table(code_, first, count, 4, words, lanes_), varying(check.operands[0]));
    picked = code_.zero_unless(varying(load.operands[1]), picked);
    code_.set(result, code_.cast(LLVMBitCast, picked, code_.vector_type(load.type.elem, lanes_)));
  };
  code_.if_else(fits, pick, [&] { code_.set(result, cpu::emit_load(code_, describe_access(load, 1))); });
  return code_.get(result);
}

}  // namespace cubelet::cpu
