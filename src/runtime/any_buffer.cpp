// How an `AnyBuffer` gets into a kernel.
#include <cubelet/any.hpp>

#include "ir/type.hpp"
#include "support/fail.hpp"
#include "support/with_type.hpp"

namespace cubelet {
namespace {

/// Calls `use.operator()<T>()` with the element type, which is a `Vec` unless the width is 1.
template <class Use>
void with_element(Elem elem, int width, Use use) {
  with_type(elem, [&]<class T>() { width > 1 ? use.template operator()<Vec<T>>() : use.template operator()<T>(); });
}

}  // namespace

void AnyBuffer::require_type(detail::ElementType type, SourceLine where) const {
  if (type.elem != elem) {
    fail(ErrorKind::argument, where, "the AnyBuffer holds {}, and not {}.", ir::name_of(elem), ir::name_of(type.elem));
  }
  if (width() > 1 && !type.vector) {
    fail(ErrorKind::argument, where, "the AnyBuffer holds vectors of width {}. Ask for a Vec.", width());
  }
}

detail::AnyForm detail::register_any(const AnyBuffer& buffer, KernelLauncher& launcher, Visibility visibility) {
  int unit_axis = -1;
  with_element(buffer.elem, buffer.width(),
               [&]<class T>() { unit_axis = launcher.register_tensor(Buffer<T>(buffer.raw), visibility); });
  // An axis of one element gains nothing from a known stride.
  for (int axis = 0; axis < buffer.rank(); ++axis) {
    if (buffer.strides()[axis] == 1 && buffer.shape()[axis] != 1) unit_axis = axis;
  }
  return {buffer.elem, {buffer.width(), buffer.rank(), unit_axis}};
}

detail::View detail::expand_any(const AnyForm& form, KernelBuilder& builder, Visibility visibility) {
  View view;
  with_element(form.elem, form.buffer.width, [&]<class T>() {
    view = visibility == Visibility::read ? LaunchArg<Tensor<const T>>::expand(form.buffer, builder).view()
                                          : LaunchArg<Tensor<T>>::expand(form.buffer, builder).view();
  });
  return view;
}

}  // namespace cubelet
