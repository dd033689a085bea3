// How addresses and their guards are computed.
#pragma once

#include "ir/rewriter.hpp"
#include "passes/ranges.hpp"

namespace cubelet::passes {

/// Whether it is another scalar integer than an `Index`, and has as many bits or more.
bool stands_for_index(const ir::Kernel& kernel, ir::Type type);
/// Which values go into the address of some access.
std::vector<bool> find_address_parts(const ir::Kernel& kernel);
/// An address as something else plus a small number, which may be 0.
std::pair<ir::Value, std::int64_t> split_address(const ir::Kernel& kernel, ir::Value address);
/// The `w` of `i - i / w * w`, and `none` of anything else.
ir::Value divisor_of_remainder(const ir::Kernel& kernel, const ir::Inst& difference);
/// The number by which a value exceeds `absolute_pos`, if that is all that it does.
std::optional<std::int64_t> offset_from_position(const ir::Kernel& kernel, Ranges& ranges, ir::Value value);
/// Whether an access's guard is just that its address is in its memory.
bool is_own_check(const ir::Kernel& kernel, const ir::Inst& access);
/// Whether it is known where the memory of a load ends.
bool can_hold_to_memory(const ir::Kernel& kernel, const ir::Inst& load);
/// Emits whether such a load would stay inside its memory at another address.
ir::Value emit_is_in_memory(ir::Builder& out, const ir::Inst& load, ir::Value address);
/// Emits what a load gives, from what was `loaded` under that guard and not its own.
ir::Value emit_as_guarded(ir::Rewriter& out, ir::Value load, ir::Value loaded);
/// Emits a guard under which such a load is safe at any address. It is the load's own wherever the address is valid.
ir::Value guard_in_memory(ir::Rewriter& out, ir::Value load);

}  // namespace cubelet::passes
