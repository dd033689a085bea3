// The IR: structured SSA in flat arrays.
//
// A value is the index of the instruction that makes it. It is visible to the rest of its region and to the regions
// nested there. Values leave a region only through variables (`var`, `get`, `set`). A traced kernel has a variable for
// each one that the user assigns; after `promote_variables` there is one for each merge, declared just before the
// branch or loop, so that a variable is a phi which needs no translation in a textual dialect or under a lane mask.
#pragma once

#include <array>
#include <cubelet/core/location.hpp>
#include <cubelet/core/settings.hpp>
#include <cubelet/core/tile_format.hpp>
#include <optional>
#include <string>
#include <vector>

#include "ir/op.hpp"

namespace cubelet::ir {

using Value = std::uint32_t;
using RegionId = std::uint32_t;
inline constexpr std::uint32_t none = ~std::uint32_t{0};

/// The `#axis` of a position that counts over all three axes.
inline constexpr int all_axes = 3;
/// The `#unroll` of a loop that should not remain one. 0 leaves the choice to the compiler.
inline constexpr std::uint64_t unroll_fully = 1 << 20;

/// The `#message` of an `in_range` that is a view's own test.
inline constexpr std::uint64_t silent = none;

struct Inst {
  Op op = Op::constant;
  Type type = {};
  std::vector<Value> operands = {};
  std::uint64_t immediate = 0;
  std::array<RegionId, 2> regions = {none, none};
  std::uint32_t location = 0;  ///< Into `Kernel::locations`.
  std::uint32_t name = 0;      ///< Into `Kernel::names`.
  /// Integer arithmetic whose true result is known to be neither negative nor too large for its type, wherever it runs.
  bool natural = false;
};

enum class Space : std::uint8_t { global, shared, local, constant };

/// Bytes that a kernel can address. An access may have another type than `type`, as a struct's field has.
struct Memory {
  Space space = Space::global;
  Type type = {};          ///< Of an element; for structs, of a word.
  std::int64_t count = 0;  ///< Of `type`. Unknown for global memory.
  std::string name = {};
  std::uint32_t location = 0;
  bool writable = true;
  int rank = -1;          ///< Of a tensor argument, and -1 for anything else.
  int alignment = 1;      ///< Of a global or shared memory's address, in bytes.
  int overlap_group = 0;  ///< Global memories in different groups share no byte that the kernel could write.
  std::vector<std::uint8_t> data = {};         ///< A constant table's content.
  std::optional<detail::TileFormat> map = {};  ///< Of a tensor that is a tensor map.
  /// Shared memory that copies or other cubes reach. It is live throughout, whatever this cube's code does with it.
  bool exposed = false;
  int arrivals = 0;  ///< If not 0, each u64 of this exposed memory is a `Barrier` whose phases take so many.
  /// If set, this has no bytes of its own: it is that exposed memory of every cube of the cluster, one after another.
  std::uint32_t window_on = none;
  /// Of a buffer that `may_hold_structs`: how many of `type` each element that `length` counts has, or 0 if unknown.
  int words = 0;
  /// It keeps values across barriers, and so a unit only loads what was stored. Such memory is never saved.
  bool keeps_values = false;

  bool is_reached_from_outside() const { return exposed || window_on != none; }
  bool may_hold_structs() const {
    return space == Space::global && (type == Elem::u8 || type == Elem::u16 || type == Elem::u32);
  }
  /// How many of `type` an element has. 0 if that is unknown, so that the length says nothing of where the end is.
  int element_words() const { return may_hold_structs() ? words : 1; }
  std::int64_t bytes() const { return count * size_of(type); }
};

/// A scalar argument. `elem` stays `index` after `resolve_index`, since that decides its place in the info block.
struct Scalar {
  Elem elem = Elem::f32;
  std::string name = {};
};

/// A helper that is called. It sees its parameters, the memories and the sources, and it does not recurse.
struct Function {
  std::string name = {};
  RegionId body = none;  ///< Starts with one `param` per parameter.
  Value result = none;   ///< A value of `body`, if it has one.
};

enum class MessageKind : std::uint8_t { print, assertion, out_of_range };

/// What a `report` says. Passes keep every message and its number, so a device sends back only that and the scalars.
struct Message {
  MessageKind kind = MessageKind::print;
  std::vector<std::string> pieces = {};  ///< The text around the arguments: one more than there are of them.
  std::vector<Elem> arguments = {};      ///< Two i64 for `out_of_range`: the index and the size.
  std::uint32_t location = 0;
};

struct SourceLine {
  std::string file;
  int line = 0;
};

struct Kernel {
  KernelSettings settings;
  std::vector<Inst> insts;
  std::vector<std::vector<Value>> regions = {{}};  ///< Region 0 is the kernel's body.
  std::vector<Function> functions;                 ///< Each calls only those before it.
  std::vector<Memory> memories;                    ///< The global ones are the buffers, in binding order.
  std::vector<Scalar> scalars;
  std::vector<Message> messages;
  std::vector<SourceLine> locations = {{}};  ///< 0 is "unknown".
  std::vector<std::string> names = {""};

  static constexpr RegionId body = 0;

  const Inst& operator[](Value value) const { return insts[value]; }
  Inst& operator[](Value value) { return insts[value]; }
  Type type_of(Value value) const { return insts[value].type; }
  /// What `Index` has become.
  Elem index() const { return index_elem(settings.address_type); }
  /// Valid as long as the kernel is.
  detail::Location where(std::uint32_t location) const {
    return {locations[location].file.c_str(), locations[location].line};
  }
  /// The bits of each component, if `value` is a constant.
  std::optional<Bits> constant(Value value) const {
    return insts[value].op == Op::constant ? std::optional(insts[value].immediate) : std::nullopt;
  }
  bool ends_in_jump(RegionId region) const {
    return !regions[region].empty() && is_jump(insts[regions[region].back()].op);
  }

  /// The type that an access reads or writes.
  Type accessed_type(const Inst& access) const {
    return info(access.op).rule == Rule::store ? type_of(access.operands[2]) : access.type;
  }
  /// Whether a write to one memory can change what is read from the other.
  bool may_overlap(std::size_t first, std::size_t second) const;
  /// Whether nothing that the kernel does can change this memory.
  bool is_invariant(std::size_t memory) const;
  /// Whether there is such a message, and it is an assertion without arguments.
  bool is_plain_assertion(std::uint64_t message) const;
  /// The memories of one space. For global memory, in binding order.
  std::vector<std::uint32_t> memories_in(Space space) const;
};

/// Calls `visit(value)` for each instruction of `region` and of those nested in it, outer ones first.
template <class Visit>
void walk(const Kernel& kernel, RegionId region, Visit&& visit) {
  for (const Value value : kernel.regions[region]) {
    visit(value);
    for (const RegionId nested : kernel[value].regions) {
      if (nested != none) walk(kernel, nested, visit);
    }
  }
}

/// The same for every function, then the kernel's body.
template <class Visit>
void walk(const Kernel& kernel, Visit&& visit) {
  for (const Function& function : kernel.functions) walk(kernel, function.body, visit);
  walk(kernel, Kernel::body, visit);
}

/// Whether `test(inst)` holds anywhere in the kernel.
template <class Test>
bool contains(const Kernel& kernel, Test test) {
  bool found = false;
  walk(kernel, [&](Value value) { found = found || test(kernel[value]); });
  return found;
}

/// How many instructions `region` holds, nested ones included.
std::size_t count_insts(const Kernel& kernel, RegionId region);

/// For each instruction, the region that it is in.
std::vector<RegionId> find_homes(const Kernel& kernel);

/// The memories that `region` accesses, through calls too, in rising order.
std::vector<std::uint32_t> memories_used(const Kernel& kernel, RegionId region);

/// Replaces `Elem::index` by the integer that the settings' address type gives it.
void resolve_index(Kernel& kernel);

/// The text of `message` with these scalars in it. It names no line.
std::string format_message(const Message& message, std::span<const Bits> arguments);

}  // namespace cubelet::ir
