#include <cstring>
#include <cubelet/ops/reduce.hpp>

#include "ops/gpu/wide_lines.hpp"
#include "ops/reduction.hpp"

namespace cubelet {
namespace library {
namespace {

using detail::Combiner;

struct Rule {
  Combiner combiner;
  detail::TracedFunction function;

  bool has_positions() const { return combiner == Combiner::argmin || combiner == Combiner::argmax; }
  bool is_extreme() const { return combiner >= Combiner::min && combiner <= Combiner::argmax; }
  bool is_greatest() const { return combiner == Combiner::max || combiner == Combiner::argmax; }
  bool operator==(const Rule&) const = default;
};

/// NaN comes before any number, and of two equals the first.
template <class T>
Partial<T> more_extreme(bool is_greatest, const Partial<T>& a, const Partial<T>& b) {
  const Bool is_earlier = b.position < a.position;
  Bool wins = (is_greatest ? b.value > a.value : b.value < a.value) | ((b.value == a.value) & is_earlier);
  if constexpr (std::is_floating_point_v<T>)
    wins = select(isnan(a.value), isnan(b.value) & is_earlier, wins | isnan(b.value));
  return {select(wins, b.value, a.value), select(wins, b.position, a.position)};
}

/// The same, where `b` comes later.
template <class T>
Partial<T> later_if_more_extreme(bool is_greatest, const Partial<T>& a, const Partial<T>& b) {
  const Bool wins = (a.value == a.value) & !(is_greatest ? b.value <= a.value : b.value >= a.value);
  return {select(wins, b.value, a.value), select(wins, b.position, a.position)};
}

template <class T>
Partial<T> combine(const Rule& rule, const Partial<T>& a, const Partial<T>& b) {
  if (rule.has_positions()) return more_extreme(rule.is_greatest(), a, b);
  if (rule.is_extreme()) return {extreme(rule.is_greatest(), a.value, b.value)};
  if (rule.function != nullptr) return {rule.function({a.value, b.value}).template as<T>()};
  return {rule.combiner == Combiner::product ? a.value * b.value : a.value + b.value};
}

/// Either of `out` and `out_positions` may be absent. `count` is of the elements in a whole line of the first stage.
template <class T>
void reduce_lines(const Source& x, const Source& positions, const Sink& out, const Sink& out_positions,
                  Comptime<Rule> rule, Comptime<ReductionForm> form, const Index& chunk_length, const Var<T>& identity,
                  const Index& count) {
  // If nothing in a line is beyond the identity, all of it is the identity, and the first position is right.
  Reduction<T> reduction{{identity, 0},
                         rule->has_positions(),
                         [&](const Partial<T>& a, const Partial<T>& b) { return combine(*rule, a, b); },
                         [&](const Position& outer, const Index& i, const Index& inner) -> Partial<T> {
                           const Element vector = x(outer, {i, inner}).copy();
                           if (positions.exists()) return {vector.as<T>(), positions(outer, {i, inner}).as<index_t>()};
                           std::vector<Partial<T>> components;
                           for (int k = 0; k < x.width(); ++k)
                             components.push_back({vector.component(k).as<T>(), i * x.width() + k});
                           return combine_all<Partial<T>>(
                               components, [&](const auto& a, const auto& b) { return combine(*rule, a, b); });
                         },
                         [&](const Position& outer, const Index& chunk, const Index& inner, const Partial<T>& total) {
                           const bool divides = rule->combiner == Combiner::mean;
                           if (out.exists())
                             out(outer, {chunk, inner}).set(divides ? total.value / Var<T>(count) : total.value);
                           if (out_positions.exists()) out_positions(outer, {chunk, inner}).set(total.position);
                         }};
  if (rule->has_positions()) reduction.append = std::bind_front(later_if_more_extreme<T>, rule->is_greatest());
  reduction.run(out.exists() ? out : out_positions, *form, x.shape(-2), chunk_length);
}

AnyBuffer widest(const Call& call, const AnyBuffer& lines) {
  return lines.shape(-2) < shortest_wide_line ? lines : in_vectors(call, {lines}).value_or(Buffers{lines})[0];
}

template <class T>
void reduce_in_stages(const Call& call, const Plan& plan, const Rule& rule, T identity, const AnyBuffer& lines,
                      const AnyBuffer& out) {
  const std::int64_t count = lines.shape(-2);
  const Rule early = {rule.combiner == Combiner::mean ? Combiner::sum : rule.combiner, rule.function};
  for (AnyBuffer x = widest(call, lines), positions;;) {
    const ReductionStage stage = plan_stage(call, plan, x);
    const bool is_last = stage.chunks() == 1;
    AnyBuffer values, found;
    if (is_last) {
      (rule.has_positions() ? found : values) = out;
    } else {
      values = call.empty_lines(x, stage.chunks(), elem_of<T>());
      if (rule.has_positions()) found = call.empty_lines(x, stage.chunks(), count > INT32_MAX ? Elem::i64 : Elem::i32);
    }
    call.launch<reduce_lines<T>>(stage.grid, x, positions, values, found, is_last ? rule : early, stage.form,
                                 stage.chunk_length, identity, count);
    if (is_last) return;
    x = values;
    positions = found;
  }
}

}  // namespace
}  // namespace library

detail::RawBuffer detail::reduce_buffer(Combiner combiner, const AnyBuffer& x, const ops::Axes& axes,
                                        const Destination& to, TracedFunction function, const void* identity) {
  using namespace library;
  constexpr const char* names[] = {"sum", "product", "mean", "min", "max", "argmin", "argmax", "reduce"};
  Call call(names[static_cast<int>(combiner)], to, {x});
  if (function != nullptr) call.options.mode = Mode::checked;
  unsigned chosen = axes.numbers.rank() == 0 ? ~0U : 0;
  for (const std::int64_t number : axes.numbers) {
    const unsigned bit = 1U << call.axis_of(x.shape(), number);
    if ((chosen & bit) != 0) call.refuse("the axes {} of the shape {} name one twice.", axes.numbers, x.shape());
    chosen |= bit;
  }
  Shape shape, order, last;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool is_chosen = (chosen >> axis & 1) != 0;
    (is_chosen ? last : order).push_back(axis);
    if (!is_chosen || axes.are_kept) shape.push_back(is_chosen ? 1 : x.shape(axis));
  }
  const Rule rule{combiner, function};
  const int along = order.rank();
  const AnyBuffer moved(x.raw.permuted(part_of(order, 0, along, last), {}), x.elem);
  if (rule.is_extreme() && product_of(part_of(moved.shape(), along, moved.rank())) == 0) {
    call.refuse("the shape {} has no elements along the axes {}.", x.shape(), last);
  }

  const Result result(call, to, shape);
  if (result.buffer.size() == 0) return result.finish();
  Shape strides;
  for (int axis = 0; axis < along; ++axis)
    strides.push_back(result.buffer.stride(axes.are_kept ? static_cast<int>(order[axis]) : axis));
  const AnyBuffer out = restrided(result.buffer, part_of(moved.shape(), 0, along, 1), part_of(strides, 0, along, 0));
  const Buffers lines = as_lines({call.flat(moved, along), out}, along);

  with_widened(rule.has_positions() ? x.elem : out.elem, [&]<class T>() {
    T start = rule.is_extreme() ? extreme_identity<T>(rule.is_greatest()) : T(combiner == Combiner::product ? 1 : 0);
    if (identity != nullptr) std::memcpy(&start, identity, sizeof start);
    reduction_strategies().run(call, lines, [&](const Call& on, const Plan& plan) {
      reduce_in_stages(on, plan, rule, start, lines[0], lines[1]);
    });
  });
  return result.finish();
}

}  // namespace cubelet
