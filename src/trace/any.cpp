// Reading and writing through an `AnyRef`. The trace knows the type of every place.
#include <cubelet/lang/any.hpp>

#include "trace/trace.hpp"

namespace cubelet {
namespace {

detail::ElementType type_at(detail::Place place, SourceLine where) {
  return trace::Trace::at(where).resolve(place).type;
}

}  // namespace

Elem detail::stored_elem(const View& view, Location where) { return trace::Trace::at(where).resolve(view).type.elem; }

Elem AnyRef::elem(SourceLine where) const { return type_at(place_, where).elem; }

detail::Place AnyRef::converted(detail::ElementType to, SourceLine where) const {
  if (type_at(place_, where).vector && !to.vector) {
    trace::Trace::at(where).fail("the AnyRef is a vector of {}, and does not convert to a scalar. Take component(k).",
                                 ir::name_of(elem(where)));
  }
  return detail::declare(detail::convert(detail::read(place_, where), to, where), where);
}

void AnyRef::set(const AnyRef& value, SourceLine where) const {
  if (!is_writable_) {
    trace::Trace::at(where).fail(
        "the AnyRef is read-only: it refers to a const variable, a temporary, or an element of a Tensor<const Any>.\n"
        "Its copy() can be written.");
  }
  detail::assign(place_, value.converted(type_at(place_, where), where));
}

AnyRef AnyRef::copy(SourceLine where) const { return {detail::declare_copy(place_, where), true}; }

AnyRef AnyRef::zeros(SourceLine where) const {
  const detail::ElementType type = type_at(place_, where);
  const detail::Place zero = detail::declare(type, nullptr, where);
  if (type.vector) detail::with_width(detail::read(zero, where), width(where), where);
  return {zero, true};
}

AnyRef AnyRef::component(int k, SourceLine where) const {
  if (!type_at(place_, where).vector) return *this;
  return {detail::component(place_, detail::Subscript(k, where).value, where), is_writable_};
}

}  // namespace cubelet
