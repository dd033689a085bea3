#include "ops/any_tensor.hpp"

namespace cubelet {
namespace library {

AnyTensor::Form AnyTensor::register_buffer(const AnyBuffer& buffer, KernelLauncher& launcher, Visibility visibility) {
  if (!buffer.exists()) return {};
  Form form{visibility == Visibility::read ? LaunchArg<Tensor<const Any>>::register_arg(buffer, launcher)
                                           : LaunchArg<Tensor<Any>>::register_arg(buffer, launcher)};
  for (int axis = 0; axis < buffer.rank(); ++axis) {
    if (buffer.shape()[axis] == 1 || buffer.strides()[axis] == 0) form.repeated |= 1U << axis;
  }
  return form;
}

AnyTensor::AnyTensor(const Form& form, KernelBuilder& builder, Visibility visibility) : form_(form) {
  if (!form.tensor) return;
  if (visibility == Visibility::read) {
    readable_ = LaunchArg<Tensor<const Any>>::expand(*form.tensor, builder);
  } else {
    readable_ = writable_.emplace(LaunchArg<Tensor<Any>>::expand(*form.tensor, builder));
  }
}

Element AnyTensor::operator()(const Position& outer, std::initializer_list<Index> inner, SourceLine where) const {
  Position position;
  position.reserve(outer.size() + inner.size());
  const auto add = [&](const Index& subscript) {
    (form_.repeated >> position.size() & 1) != 0 ? position.emplace_back(0, where)
                                                 : position.emplace_back(subscript, where);
  };
  for (const Index& subscript : outer) add(subscript);
  for (const Index& subscript : inner) add(subscript);
  return writable_ ? writable_->at(position, where) : readable_.at(position, where);
}

Position AnyTensor::unravel(const Index& number, int count) const {
  Position position(count);
  Index rest = number;
  for (int axis = count - 1; axis > 0; --axis) {
    const Index quotient = rest / shape(axis);
    position[axis] = rest - quotient * shape(axis);
    rest = quotient;
  }
  if (count > 0) position[0] = rest;
  return position;
}

std::function<Element(const Index&)> AnyTensor::shared_like(int count) const {
  std::function<Element(const Index&)> element;
  const auto allocate = [&]<class T>(int width) {
    element = [array = shared<T>(count, width)](const Index& subscript) { return Element(array[subscript]); };
  };
  with_type(elem(), [&]<class T>() {
    width() > 1 ? allocate.template operator()<Vec<T>>(width()) : allocate.template operator()<T>(0);
  });
  return element;
}

}  // namespace library

auto LaunchArg<library::Sources>::register_arg(const RuntimeArg& buffers, KernelLauncher& launcher) -> CompilationArg {
  CompilationArg forms;
  for (const AnyBuffer& buffer : buffers) {
    forms.push_back(LaunchArg<library::Source>::register_arg(buffer, launcher));
  }
  return forms;
}

library::Sources LaunchArg<library::Sources>::expand(const CompilationArg& forms, KernelBuilder& builder) {
  library::Sources sources;
  for (const library::AnyTensor::Form& form : forms)
    sources.push_back(LaunchArg<library::Source>::expand(form, builder));
  return sources;
}

}  // namespace cubelet
