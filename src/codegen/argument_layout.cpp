#include "codegen/argument_layout.hpp"

#include "ir/info_layout.hpp"
#include "support/fail.hpp"

namespace cubelet::codegen {

Json describe_buffers(const ir::Kernel& kernel) {
  const ir::InfoLayout info(kernel);
  Json buffers = Json::array();
  for (const std::uint32_t number : kernel.memories_in(ir::Space::global)) {
    const ir::Memory& memory = kernel.memories[number];
    Json buffer = {{"name", memory.name},
                   {"type", ir::name_of(memory.type)},
                   {"writable", memory.writable},
                   {"lengthAt", info.offset_of({.op = ir::Op::length, .immediate = number})}};
    if (memory.rank >= 0) {
      buffer["rank"] = memory.rank;
      buffer["shapeAt"] = info.offset_of({.op = ir::Op::shape, .immediate = number * std::uint64_t{8}});
      buffer["stridesAt"] = info.offset_of({.op = ir::Op::stride, .immediate = number * std::uint64_t{8}});
    }
    buffers.push_back(std::move(buffer));
  }
  return buffers;
}

Json describe_scalars(const ir::Kernel& kernel) {
  const ir::InfoLayout info(kernel);
  Json scalars = Json::array();
  for (const ir::Scalar& scalar : kernel.scalars) {
    scalars.push_back({{"name", scalar.name},
                       {"type", ir::name_of(scalar.elem == Elem::index ? kernel.index() : scalar.elem)},
                       {"at", info.offset_of({.op = ir::Op::scalar, .immediate = scalars.size()})}});
  }
  return scalars;
}

Json describe_messages(const ir::Kernel& kernel) {
  Json messages = Json::array();
  for (const ir::Message& message : kernel.messages) {
    Json types = Json::array();
    for (const Elem elem : message.arguments) types.push_back(ir::name_of(elem));
    messages.push_back({{"line", describe(kernel.where(message.location))},
                        {"fails", message.kind != ir::MessageKind::print},
                        {"pieces", message.pieces},
                        {"types", types}});
  }
  return messages;
}

}  // namespace cubelet::codegen
