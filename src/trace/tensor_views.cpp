// Tensor views. Their tests are silent `in_range`s, minima and maxima, which `assume_checks` removes from the interior.
#include <algorithm>

#include "trace/trace.hpp"

namespace cubelet {
namespace trace {
namespace {

using Kind = TensorClampMode::Kind;

ir::Value is_inside(Trace& trace, ir::Value coordinate, ir::Value size) {
  return trace.emit(Op::in_range, Elem::boolean, false, {coordinate, size}, ir::silent);
}

/// In 64 bits, since a mirror's period is twice the size.
ir::Value period_of(Trace& trace, ir::Value size, bool mirrors) {
  const ir::Value n = trace.convert(size, Elem::i64);
  // A division by zero would be taken for the user's.
  const auto at_least = [&](ir::Value value, int least) {
    return trace.apply(Op::max, value, trace.constant_like(value, least));
  };
  if (!mirrors) return trace.convert(at_least(n, 1), Elem::u64);
  const ir::Value last = trace.convert(trace.apply(Op::sub, at_least(n, 1), trace.constant_like(n, 1)), Elem::u64);
  return at_least(trace.apply(Op::add, last, last), 1);
}

/// A `u64` that reads the same element, and fits an `i64`.
ir::Value brought_near(Trace& trace, Kind kind, ir::Value coordinate, ir::Value size) {
  if (kind == Kind::clamp_to_edge) return trace.apply(Op::min, coordinate, trace.integer(Elem::u64, INT64_MAX));
  const ir::Value period = period_of(trace, size, kind == Kind::repeat_mirrored);
  const ir::Value rest = trace.apply(Op::rem, coordinate, period);
  return kind == Kind::repeat_mirrored ? trace.apply(Op::min, rest, trace.apply(Op::sub, period, rest)) : rest;
}

/// A coordinate. In a slice it is `step + origin`, where `step` is not negative, and may have wrapped.
struct Sum {
  ir::Value whole, step = whole, origin = none;
};

ir::Value wrap(Trace& trace, const Sum& coordinate, ir::Value size, bool mirrors) {
  const auto is_negative = [&](ir::Value value) { return trace.apply(Op::lt, value, trace.constant_like(value, 0)); };
  ir::Value wide = trace.convert(coordinate.step, Elem::i64);
  if (coordinate.origin != none) wide = trace.apply(Op::add, wide, trace.convert(coordinate.origin, Elem::i64));
  ir::Value is_below = is_negative(wide);
  if (coordinate.origin != none) is_below = trace.apply(Op::bit_and, is_below, is_negative(coordinate.origin));

  // Without a sign, even a sum of 64 bits is exact. One below 0 counts down from the end: ~c is -1 - c.
  const ir::Value period = period_of(trace, size, mirrors);
  const ir::Value distance = trace.apply(Op::select, is_below, trace.apply(Op::bit_not, wide), wide);
  const ir::Value rest = trace.apply(Op::rem, trace.convert(distance, Elem::u64), period);
  ir::Value wrapped =
      trace.apply(Op::select, is_below, trace.apply(Op::add, period, trace.apply(Op::bit_not, rest)), rest);
  if (mirrors) wrapped = trace.apply(Op::min, wrapped, trace.apply(Op::sub, period, wrapped));
  return trace.convert(wrapped, trace.elem_of(coordinate.whole));
}

/// The same for one that is outside, without a division. It stays outside unless it is within a size of the axis.
ir::Value wrap_once(Trace& trace, ir::Value coordinate, ir::Value size, bool mirrors) {
  const ir::Value last = trace.apply(Op::sub, size, trace.constant_like(size, 1));
  const ir::Value from_below = mirrors ? trace.apply(Op::neg, coordinate) : trace.apply(Op::add, coordinate, size);
  const ir::Value from_above = mirrors ? trace.apply(Op::sub, last, trace.apply(Op::sub, coordinate, last))
                                       : trace.apply(Op::sub, coordinate, size);
  return trace.apply(Op::select, trace.apply(Op::lt, coordinate, trace.constant_like(size, 0)), from_below, from_above);
}

ir::Value saturated(Trace& trace, const Sum& sum) {
  if (sum.origin == none) return sum.whole;
  // The width of an `Index` is not settled yet, but a shift by -1 is to the top bit of any.
  const ir::Value least =
      trace.apply(Op::shift_left, trace.constant_like(sum.whole, 1), trace.integer(trace.elem_of(sum.whole), -1));
  const ir::Value most = trace.apply(Op::bit_not, least);
  return trace.apply(Op::add, trace.apply(Op::min, sum.origin, trace.apply(Op::sub, most, sum.step)), sum.step);
}

/// The coordinate that a read uses, on an axis that is not empty.
ir::Value clamped(Trace& trace, Kind kind, const Sum& coordinate, ir::Value size) {
  if (kind == Kind::clamp_to_edge) {
    const ir::Value last = trace.apply(Op::sub, size, trace.constant_like(size, 1));
    return trace.apply(Op::min, trace.apply(Op::max, saturated(trace, coordinate), trace.constant_like(size, 0)), last);
  }
  const auto unless_inside = [&](ir::Value value, const auto& otherwise) {
    const ir::Value outside = trace.apply(Op::bit_not, is_inside(trace, value, size));
    return trace.choose(outside, {value}, [&] { return std::vector{otherwise()}; })[0];
  };
  const bool mirrors = kind == Kind::repeat_mirrored;
  return unless_inside(coordinate.whole, [&] {
    ir::Value once = wrap_once(trace, coordinate.whole, size, mirrors);
    if (coordinate.origin != none)
      once = trace.apply(Op::select, trace.apply(Op::lt, coordinate.whole, coordinate.origin), size, once);
    return unless_inside(once, [&] { return wrap(trace, coordinate, size, mirrors); });
  });
}

/// Follows coordinates out through the view's windows, for a read by its clamp mode, or for a write.
Reach reach(Trace& trace, const ViewData& view, std::span<const ir::Value> coordinates, bool clamps) {
  Reach found;
  for (std::size_t axis = 0; axis < coordinates.size(); ++axis) {
    const Elem given = trace.elem_of(coordinates[axis]);
    const Elem elem = given == Elem::u32 || given == Elem::i64 || given == Elem::u64 ? Elem::i64 : Elem::index;
    ir::Value coordinate = coordinates[axis];
    if (clamps && given == Elem::u64)
      coordinate = brought_near(trace, view.clamp->kind(), coordinate, view.shape[axis]);
    coordinate = trace.convert(coordinate, elem);
    const auto confine = [&](const Sum& sum, ir::Value extent) {
      const ir::Value size = trace.convert(extent, elem);
      const ir::Value inside = is_inside(trace, clamps ? trace.constant_like(size, 0) : sum.whole, size);
      found.inside = found.inside == none ? inside : trace.apply(Op::bit_and, found.inside, inside);
      coordinate = clamps ? clamped(trace, view.clamp->kind(), sum, size) : sum.whole;
    };
    confine({coordinate}, view.shape[axis]);
    for (auto window = view.windows.rbegin(); window != view.windows.rend(); ++window) {
      const ir::Value origin = trace.convert(window->origin[axis], elem);
      confine({trace.apply(Op::add, coordinate, origin), coordinate, origin}, window->outer_shape[axis]);
    }
    ir::Value term = trace.convert(coordinate, Elem::index);
    if (view.strides[axis] != none) term = trace.apply(Op::mul, term, view.strides[axis]);
    found.index = found.index == none ? term : trace.apply(Op::add, found.index, term);
  }
  if (!view.fits_memory) found.checks = {{found.index, view.size, range_message(trace, view.memory, whole_array)}};
  if (view.offset != none) found.index = trace.apply(Op::add, view.offset, found.index);
  return found;
}

}  // namespace

PlaceData viewed_element(Trace& trace, const ViewData& view, std::span<const ir::Value> coordinates) {
  const Kind kind = view.clamp->kind();
  PlaceData place{.kind = PlaceData::Kind::element,
                  .type = view.type,
                  .memory = view.memory,
                  .reach = reach(trace, view, coordinates, false),
                  .element_bytes = view.element_bytes(),
                  .width = view.width};
  if (kind != Kind::constant && kind != Kind::undefined) place.read_reach = reach(trace, view, coordinates, true);
  place.outside = view.outside;
  return place;
}

}  // namespace trace

namespace detail {
namespace {

using trace::Trace;
using trace::ViewData;

constexpr std::size_t max_view_rank = 5;

std::vector<ir::Value> per_axis(Trace& trace, Coordinates given, std::size_t rank, std::string_view what) {
  if (given.size() != rank) trace.fail("the view has rank {}, but the number of {} is {}.", rank, what, given.size());
  std::vector<ir::Value> values;
  for (const Operand<index_t>& value : given) values.push_back(trace.resolve(value.value));
  return values;
}

/// A size that is negative at run time counts as 0.
std::vector<ir::Value> sizes(Trace& trace, Coordinates given, std::size_t rank) {
  std::vector<ir::Value> shape = per_axis(trace, given, rank, "sizes");
  for (ir::Value& size : shape) {
    const auto known = static_cast<std::int64_t>(trace.builder.kernel.constant(size).value_or(0));
    if (known < 0) trace.fail("a view cannot have a size of {}.", known);
    size = trace.apply(Op::max, size, trace.integer(Elem::index, 0));
  }
  return shape;
}

/// A view is in scope as long as its size is, so that is made anew along with whatever else is new.
View add_in_this_region(Trace& trace, ViewData view) {
  view.size = trace.emit(Op::convert, Elem::index, false, {view.size});
  return trace.add_view(std::move(view));
}

}  // namespace

View with_shape(const View& array, Coordinates shape, Location where) {
  Trace& trace = Trace::at(where);
  ViewData view = trace.resolve(array);
  view.shape = sizes(trace, shape, shape.size());
  view.strides.assign(shape.size(), ir::none);
  for (std::size_t axis = shape.size(); axis-- > 1;) {
    const ir::Value inner = view.strides[axis];
    view.strides[axis - 1] = inner == ir::none ? view.shape[axis] : trace.apply(Op::mul, inner, view.shape[axis]);
  }
  view.fits_memory = false;
  return add_in_this_region(trace, std::move(view));
}

View with_strides(const View& tensor, Coordinates strides, Location where) {
  Trace& trace = Trace::at(where);
  ViewData view = trace.resolve(tensor);
  view.strides = per_axis(trace, strides, view.shape.size(), "strides");
  view.fits_memory = false;
  return add_in_this_region(trace, std::move(view));
}

View with_clamp_mode(const View& tensor, const TensorClampMode& mode, Location where) {
  Trace& trace = Trace::at(where);
  ViewData view = trace.resolve(tensor);
  if (view.shape.empty() || view.shape.size() > max_view_rank) {
    trace.throw_at(ErrorKind::limit, fmt::format("a view has rank 1 to {}, but \"{}\" has rank {}.", max_view_rank,
                                                 trace.builder.kernel.memories[view.memory].name, view.shape.size()));
  }
  view.clamp = mode;
  const Literal outside = mode.value();
  // Some of the smallest floats have no 0, and those who gave no constant should not hear of it.
  const bool has_constant = mode.kind() == TensorClampMode::Kind::constant && mode != TensorClampMode();
  view.outside = has_constant ? trace.builder.kernel[literal({view.type.elem}, outside, where).id].immediate : 0;
  if (view.type.words > 0 && view.outside != 0) trace.fail("outside a view of structs, the constant can only be 0.");
  return trace.add_view(std::move(view));
}

View window(const View& view, Coordinates origin, Coordinates shape, Location where) {
  Trace& trace = Trace::at(where);
  ViewData part = trace.resolve(view);
  const std::size_t rank = part.shape.size();
  part.windows.push_back({per_axis(trace, origin, rank, "coordinates"), part.shape});
  part.shape = sizes(trace, shape, rank);
  return add_in_this_region(trace, std::move(part));
}

View permute(const View& view, std::initializer_list<int> axes, Location where) {
  Trace& trace = Trace::at(where);
  ViewData permuted = trace.resolve(view);
  const int rank = static_cast<int>(permuted.shape.size());
  for (int axis = 0; axis < rank; ++axis) {
    if (std::ssize(axes) == rank && std::ranges::count(axes, axis) == 1) continue;
    std::string list;
    for (const int given : axes) list += fmt::format("{}{}", list.empty() ? "" : ", ", given);
    trace.fail("({}) is no permutation of the axes of a view of rank {}.", list, rank);
  }
  const auto reorder = [&](std::vector<ir::Value>& values) {
    const std::vector<ir::Value> old = values;
    std::ranges::transform(axes, values.begin(), [&](int axis) { return old[axis]; });
  };
  reorder(permuted.shape);
  reorder(permuted.strides);
  for (trace::Window& outer : permuted.windows) {
    reorder(outer.origin);
    reorder(outer.outer_shape);
  }
  return trace.add_view(std::move(permuted));
}

}  // namespace detail
}  // namespace cubelet
