#include "ir/print.hpp"

#include <fmt/core.h>

namespace cubelet::ir {
namespace {

class Printer {
 public:
  explicit Printer(const Kernel& kernel) : kernel_(kernel), numbers_(kernel.insts.size(), none) {}

  std::string run() {
    constexpr std::string_view spaces[] = {"global", "shared", "local", "constant"};
    for (std::size_t i = 0; i < kernel_.memories.size(); ++i) {
      const Memory& memory = kernel_.memories[i];
      text_ += fmt::format("memory #{} {} {}{}", i, spaces[static_cast<int>(memory.space)],
                           memory.writable ? "" : "const ", name_of(memory.type));
      if (memory.space != Space::global) text_ += fmt::format("[{}]", memory.count);
      text_ += fmt::format(" \"{}\"\n", memory.name);
    }
    for (std::size_t i = 0; i < kernel_.functions.size(); ++i) {
      const Function& function = kernel_.functions[i];
      text_ += fmt::format("function #{} \"{}\"", i, function.name);
      print_region(function.body, 0);
      text_ += function.result == none ? "\n" : fmt::format(" gives {}\n", name(function.result));
    }
    text_ += fmt::format("kernel \"{}\"", kernel_.settings.name);
    print_region(Kernel::body, 0);
    return text_ + "\n";
  }

 private:
  std::string name(Value value) const {
    return value < numbers_.size() && numbers_[value] != none ? fmt::format("%{}", numbers_[value]) : "%?";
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
      text_ += fmt::format("{}: {} = ", name(value), name_of(inst.type));
    }
    text_ += info(inst.op).name;
    for (const Value operand : inst.operands) text_ += " " + name(operand);
    if (inst.op == Op::constant) {
      text_ += " " + to_string(inst.type.elem, inst.immediate);
    } else if (inst.immediate != 0 || is_access(inst.op)) {
      text_ += fmt::format(" #{}", inst.immediate);
    }
    if (inst.name != 0) text_ += fmt::format(" \"{}\"", kernel_.names[inst.name]);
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
