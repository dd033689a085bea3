#include "ir/print.hpp"

#include <fmt/core.h>

#include <cmath>
#include <cstring>

#include "ir/syntax.hpp"
#include "ir/transfer.hpp"

namespace cubelet::ir {
namespace {

std::string quoted(std::string_view text) {
  std::string result = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '\n') {
      result += {'\\', c == '\n' ? 'n' : c};
    } else if (static_cast<unsigned char>(c) < 0x20 || c == 0x7f) {
      result += fmt::format("\\x{:02x}", static_cast<int>(c));
    } else {
      result += c;
    }
  }
  return result + '"';
}

/// What would not read back is written as its bits: a NaN with a sign or a payload, a minifloat with unused bits set.
std::string literal(Elem elem, Bits bits) {
  const bool is_odd_nan = is_float(elem) && std::isnan(to_double(elem, bits)) && bits != from_double(elem, NAN);
  const bool is_odd_minifloat = is_minifloat(elem) && bits != from_double(elem, to_double(elem, bits));
  return is_odd_nan || is_odd_minifloat ? fmt::format("{:#x}", bits) : to_string(elem, bits);
}

std::string at(std::uint32_t location) { return location == 0 ? "" : fmt::format(" @{}", location); }

std::string spelt(Dim3 size) { return fmt::format("{} {} {}", size.x, size.y, size.z); }
std::string_view spelt(Mode mode) { return syntax::modes[static_cast<int>(mode)]; }
std::string_view spelt(AddressType type) { return syntax::address_types[static_cast<int>(type)]; }
template <std::integral Number>
Number spelt(Number number) {
  return number;
}

/// Whether an immediate of 0 says something.
bool always_has_immediate(Op op) {
  const bool is_source = info(op).rule == Rule::source && op != Op::lane && op != Op::plane_elect;
  return is_source || is_access(op) || op == Op::extract || op == Op::in_range || op == Op::fence || op == Op::call ||
         op == Op::report;
}

class Printer {
 public:
  explicit Printer(const Kernel& kernel) : kernel_(kernel), numbers_(kernel.insts.size(), none) {}

  std::string run() {
    write("cubelet ir {}\n", syntax::version);
    syntax::for_each_setting(kernel_.settings, [&](std::string_view name, auto value) {
      if (name != "cluster_dim" || kernel_.settings.cluster_dim != Dim3()) write("{} {}\n", name, spelt(value));
    });
    for (std::size_t i = 1; i < kernel_.locations.size(); ++i) {
      write("line @{} {} {}\n", i, quoted(kernel_.locations[i].file), kernel_.locations[i].line);
    }
    for (std::size_t i = 0; i < kernel_.memories.size(); ++i) print_memory(i, kernel_.memories[i]);
    for (std::size_t i = 0; i < kernel_.scalars.size(); ++i) {
      write("scalar #{} {} {}\n", i, name_of(kernel_.scalars[i].elem), quoted(kernel_.scalars[i].name));
    }
    for (std::size_t i = 0; i < kernel_.messages.size(); ++i) print_message(i, kernel_.messages[i]);
    for (std::size_t i = 0; i < kernel_.functions.size(); ++i) {
      const Function& function = kernel_.functions[i];
      write("function #{} {}", i, quoted(function.name));
      print_region(function.body, 0);
      if (function.result != none) write(" gives {}", name(function.result));
      text_ += '\n';
    }
    write("kernel {}", quoted(kernel_.settings.name));
    print_region(Kernel::body, 0);
    return std::move(text_ += '\n');
  }

 private:
  template <class... Args>
  void write(fmt::format_string<Args...> format, Args&&... args) {
    text_ += fmt::format(format, std::forward<Args>(args)...);
  }

  std::string name(Value value) const {
    return value < numbers_.size() && numbers_[value] != none ? fmt::format("%{}", numbers_[value]) : "%?";
  }

  void print_format(const detail::TileFormat& format) {
    write(" map {} swizzle {} l2_promotion {} fill {}", syntax::tile_kinds[static_cast<int>(format.kind)],
          syntax::swizzles[static_cast<int>(format.swizzle)],
          syntax::l2_promotions[static_cast<int>(format.l2_promotion)], syntax::fills[static_cast<int>(format.fill)]);
    for (int axis = 0; axis < format.rank; ++axis) {
      write(" [{} {} {} {}]", format.box[axis], format.steps[axis], format.lower[axis], format.upper[axis]);
    }
  }

  void print_memory(std::size_t number, const Memory& memory) {
    write("memory #{} {} {}{}", number, syntax::spaces[static_cast<int>(memory.space)], memory.writable ? "" : "const ",
          name_of(memory.type));
    if (memory.space != Space::global) write("[{}]", memory.count);
    write(" {}", quoted(memory.name));
    if (memory.rank >= 0) write(" rank {}", memory.rank);
    if (memory.words != 0) write(" words {}", memory.words);
    if (memory.alignment != 1) write(" alignment {}", memory.alignment);
    if (memory.overlap_group != 0) write(" overlap_group {}", memory.overlap_group);
    if (memory.map) print_format(*memory.map);
    if (memory.exposed) write(" exposed");
    if (memory.arrivals != 0) write(" arrivals {}", memory.arrivals);
    if (memory.window_on != none) write(" window_on #{}", memory.window_on);
    text_ += at(memory.location);
    if (!memory.data.empty()) text_ += " =";
    const std::size_t size = size_of(memory.type.elem);
    for (std::size_t offset = 0; offset + size <= memory.data.size(); offset += size) {
      Bits bits = 0;
      std::memcpy(&bits, &memory.data[offset], size);
      write(" {}", literal(memory.type.elem, bits));
    }
    text_ += '\n';
  }

  void print_message(std::size_t number, const Message& message) {
    write("message #{} {}", number, syntax::message_kinds[static_cast<int>(message.kind)]);
    for (std::size_t i = 0; i < message.pieces.size(); ++i) {
      write(" {}", quoted(message.pieces[i]));
      if (i < message.arguments.size()) write(" {}", name_of(message.arguments[i]));
    }
    write("{}\n", at(message.location));
  }

  void print_region(RegionId region, std::size_t depth) {
    text_ += " {\n";
    for (const Value value : kernel_.regions[region]) print_inst(value, depth + 1);
    text_.append(2 * depth, ' ') += '}';
  }

  void print_inst(Value value, std::size_t depth) {
    const Inst& inst = kernel_[value];
    text_.append(2 * depth, ' ');
    if (!inst.type.is_void()) {
      numbers_[value] = next_number_++;
      write("{}: {} = ", name(value), name_of(inst.type));
    }
    text_ += info(inst.op).name;
    for (const Value operand : inst.operands) write(" {}", name(operand));
    if (inst.op == Op::constant) {
      write(" {}", literal(inst.type.elem, inst.immediate));
    } else if (syntax::combines(inst.op) && inst.immediate < op_table.size()) {
      write(" #{}", op_table[inst.immediate].name);
    } else if (is_transfer(inst.op)) {
      for (int i = 0; i < field_count(inst.op); ++i) write(" #{}", field(inst, i));
      if (inst.op == Op::barrier_arrive && field(inst, 1) != 0) text_ += " after_reading";
    } else if (inst.immediate != 0 || always_has_immediate(inst.op)) {
      write(" #{}", inst.immediate);
    }
    if (inst.natural) text_ += " natural";
    if (inst.name != 0) write(" {}", quoted(kernel_.names[inst.name]));
    text_ += at(inst.location);
    if (region_count(inst.op) > 0) print_region(inst.regions[0], depth);
    if (inst.op == Op::if_ && !kernel_.regions[inst.regions[1]].empty()) {
      text_ += " else";
      print_region(inst.regions[1], depth);
    }
    text_ += '\n';
  }

  const Kernel& kernel_;
  std::vector<std::uint32_t> numbers_;
  std::uint32_t next_number_ = 0;
  std::string text_;
};

}  // namespace

std::string print(const Kernel& kernel) { return Printer(kernel).run(); }

}  // namespace cubelet::ir
