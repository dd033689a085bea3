#include <algorithm>
#include <cubelet/codegen/launcher.hpp>

#include "runtime/layout.hpp"
#include "runtime/pool.hpp"
#include "support/fail.hpp"
#include "support/shape.hpp"
#include "trace/literal.hpp"

namespace cubelet {
namespace {

std::string argument_name(int position) { return position > 0 ? fmt::format("argument {}", position) : "an argument"; }

}  // namespace

KernelLauncher::~KernelLauncher() {
  for (const detail::Binding& binding : bindings_) release(binding.block);
}

std::uint64_t KernelLauncher::fit(Elem elem, detail::Literal number) const {
  if (const std::optional<ir::Bits> bits = detail::fit(number, elem)) return *bits;
  fail(ErrorKind::argument, where_, "{} is {}, which does not fit in {}, the type of its parameter.",
       argument_name(argument_), to_string(number), ir::name_of(elem));
}

detail::Binding& KernelLauncher::bind(const detail::RawBuffer& buffer, detail::ElementType type,
                                      Visibility visibility) {
  if (buffer.block == nullptr) {
    fail(ErrorKind::argument, where_, "{} is a Buffer that was never given memory, or was moved from.",
         argument_name(argument_));
  }
  if (buffer.block->is_read_only && visibility == Visibility::read_write) {
    check_writable(buffer, where_, argument_name(argument_));
  }
  const detail::RawBuffer::Layout& layout = buffer.layout;
  const std::int64_t bytes = bytes_spanned(buffer);
  // The lowest bit of the address, of the element's size, and of 16, which is the widest load.
  const auto bits = reinterpret_cast<std::uintptr_t>(buffer.block->address + layout.offset) |
                    static_cast<std::uintptr_t>(layout.element_bytes) | 16U;
  largest_ = std::max({largest_, bytes, layout.size});
  bindings_.push_back({buffer.block, layout.offset, bytes, static_cast<int>(bits & -bits),
                       type.words > 0 ? type.words : layout.width, type.elem, -1, 0,
                       visibility == Visibility::read_write});
  retain(buffer.block);
  return bindings_[bindings_.size() - 1];
}

void KernelLauncher::add_array(const detail::RawBuffer& buffer, detail::ElementType type, Visibility visibility) {
  if (!buffer.layout.contiguous) {
    fail(ErrorKind::argument, where_,
         "{} is an Array, which needs a contiguous buffer, but this one has the shape {} with the strides {}.\n"
         "Take it as a Tensor, or copy it to a new buffer first.",
         argument_name(argument_), describe(buffer.layout.shape), describe(buffer.layout.strides));
  }
  bind(buffer, type, visibility);
  info_.metadata.register_array(buffer.layout.length);
}

int KernelLauncher::add_tensor(const detail::RawBuffer& buffer, detail::ElementType type, Visibility visibility) {
  const detail::RawBuffer::Layout& layout = buffer.layout;
  detail::Binding& binding = bind(buffer, type, visibility);
  binding.rank = static_cast<std::int8_t>(layout.shape.rank());
  int unit_axis = -1;
  for (int axis = 0; axis < layout.shape.rank(); ++axis) {
    if (layout.strides[axis] == 1) unit_axis = axis;
    if (layout.strides[axis] == 1 || layout.shape[axis] <= 1) binding.unit_axes |= 1U << axis;
    largest_ = std::max({largest_, layout.shape[axis], layout.strides[axis]});
  }
  info_.metadata.register_tensor(layout.length, layout.shape, layout.strides);
  return unit_axis;
}

}  // namespace cubelet
