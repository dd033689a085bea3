// Branches and loops that run on the device. Native `if` and `for` run once, while the kernel is traced.
#pragma once

#include <cubelet/lang/var.hpp>

namespace cubelet {
namespace detail {

enum class ConstructKind : std::uint8_t {
  branch,
  while_loop,
  range_loop,
  switch_body,
  switch_case,
  returning,
  function,
  each_element,
};

/// A construct that is being recorded. If native control flow leaves it before it is closed, the trace fails.
class CUBELET_API Construct {
 public:
  Construct(const Construct&) = delete;
  Construct& operator=(const Construct&) = delete;
  ~Construct();

  /// The condition of the native loop that runs a construct's body: true once, or twice for a branch.
  bool next_pass();
  bool first_pass() const { return passes_ == 1; }

 protected:
  Construct() = default;
  void open(ConstructKind kind, std::span<const Value> operands, std::uint64_t immediate, Location where);
  void close();
  Value opened_;

 private:
  ConstructKind kind_ = ConstructKind::branch;
  int passes_ = 0;
  bool is_open_ = false;
};

struct Condition : Operand<bool> {
  using Operand::Operand;
  template <class U>
    requires(!std::is_same_v<U, bool>)
  Condition(const Var<U>& /*other*/) : Operand(false) {
    static_assert(never<U>, "A condition is a Bool. For a number, write x != 0; for a vector, v.all() or v.any().");
  }
};

class CUBELET_API Branch : public Construct {
 public:
  Branch(Condition condition, Location where) { open(ConstructKind::branch, {&condition.value, 1}, 0, where); }
};

class CUBELET_API WhileLoop : public Construct {
 public:
  explicit WhileLoop(Location where) { open(ConstructKind::while_loop, {}, 0, where); }
  static bool go_on_if(Condition condition);
};

class CUBELET_API Switch : public Construct {
 public:
  Switch(Subscript selector, Location where) { open(ConstructKind::switch_body, {&selector.value, 1}, 0, where); }
};

class CUBELET_API Case : public Construct {
 public:
  /// With no labels, the default.
  template <HostNumber... Labels>
  explicit Case(Location where, Labels... labels) {
    const Literal literals[] = {to_literal(labels)..., {}};
    open_case({literals, sizeof...(labels)}, where);
  }

 private:
  void open_case(std::span<const Literal> labels, Location where);
};

class CUBELET_API Returning : public Construct {
 public:
  explicit Returning(Location where) { open(ConstructKind::returning, {}, 0, where); }
  void leave(Location where) const;
  using Construct::close;
};

CUBELET_API void jump(Op op, Location where);
CUBELET_API std::uint64_t unroll_hint(int times, Location where);

template <class T>
class RangeIterator : Construct {
 public:
  struct End {};

  RangeIterator(std::span<const Value> bounds, std::uint64_t unroll, Location where) : where_(where) {
    open(ConstructKind::range_loop, bounds, unroll, where);
  }
  bool operator!=(End /*end*/) { return next_pass(); }
  Var<T> operator*() const { return make_var<T>(opened_, where_); }
  void operator++() {}

 private:
  Location where_;
};

template <class T>
class Range {
  static_assert(is_integer<T>, "range counts in integers.");

 public:
  template <class Begin, class End, class Step>
  Range(const Begin& begin, const End& end, const Step& step, Location where)
      : bounds_{Operand<T>(begin, where).value, Operand<T>(end, where).value, Operand<T>(step, where).value},
        where_(where) {}

  /// A hint to repeat the body `times` times per round, or with no argument to unroll a loop of known length whole.
  Range unroll(int times = 1 << 20) const {
    Range hinted = *this;
    hinted.unroll_ = unroll_hint(times, where_);
    return hinted;
  }

  RangeIterator<T> begin() const { return {bounds_, unroll_, where_}; }
  typename RangeIterator<T>::End end() const { return {}; }

 private:
  Value bounds_[3];
  std::uint64_t unroll_ = 0;
  Location where_;
};

/// `Index`, unless a bound is traced.
template <class... Bounds>
using RangeOf = Range<std::conditional_t<std::is_void_v<CommonOf<Bounds...>>, index_t, CommonOf<Bounds...>>>;

}  // namespace detail

/// For a traced `for`: from `begin` by `step`, which may be negative, while short of `end`. It never overflows.
/// The bounds are read once. The counter has the type of the traced bounds, or is an `Index`.
template <class Begin, class End, class Step>
  requires(detail::is_var<Step> || detail::HostNumber<Step>)
auto range(const Begin& begin, const End& end, const Step& step, detail::Location where = detail::here()) {
  return detail::RangeOf<Begin, End, Step>(begin, end, step, where);
}
template <class Begin, class End>
  requires(detail::is_var<End> || detail::HostNumber<End>)
auto range(const Begin& begin, const End& end, detail::Location where = detail::here()) {
  return range(begin, end, 1, where);
}
template <class End>
auto range(const End& end, detail::Location where = detail::here()) {
  return range(0, end, 1, where);
}

/// Leaves the innermost traced loop or `switch_`.
inline void break_(detail::Location where = detail::here()) { detail::jump(detail::Op::break_, where); }
/// Starts the next round of the innermost traced loop.
inline void continue_(detail::Location where = detail::here()) { detail::jump(detail::Op::continue_, where); }
/// Ends this unit, from a helper too.
inline void return_(detail::Location where = detail::here()) { detail::jump(detail::Op::return_, where); }

/// What the body of `returning` calls to give its result and skip the rest.
template <class T>
class Give {
 public:
  Give(const detail::Returning& block, Var<T>& result) : block_(&block), result_(&result) {}
  void operator()(Var<T> value, detail::Location where = detail::here()) const {
    detail::assign(result_->place(), value.place());
    block_->leave(where);
  }

 private:
  const detail::Returning* block_;
  Var<T>* result_;
};

template <>
class Give<void> {
 public:
  explicit Give(const detail::Returning& block) : block_(&block) {}
  void operator()(detail::Location where = detail::here()) const { block_->leave(where); }

 private:
  const detail::Returning* block_;
};

/// Lets a helper return early: runs `body(give)`, which `give(value)` leaves from any depth of traced control flow.
/// The result is that value, or 0 if the body ends without giving one.
template <class T, class Body>
auto returning(Body body, detail::Location where = detail::here()) {
  if constexpr (std::is_void_v<T>) {
    detail::Returning block(where);
    body(Give<void>(block));
    block.close();
  } else {
    static_assert(std::is_void_v<decltype(body(std::declval<Give<T>>()))>, "Write give(value), not return value.");
    Var<T> result(where);
    detail::Returning block(where);
    body(Give<T>(block, result));
    block.close();
    return Var<T>(result.place());
  }
}

}  // namespace cubelet

#define CUBELET_JOIN_TOKENS(a, b) a##b
#define CUBELET_JOIN(a, b) CUBELET_JOIN_TOKENS(a, b)
#define CUBELET_GUARD CUBELET_JOIN(cubelet_construct_, __LINE__)
#define CUBELET_HERE (::cubelet::detail::Location{__FILE__, __LINE__})

/// A traced `if`, which takes a native `else`. Both sides are recorded, one after the other.
#define if_(...)                                                                                         \
  for (::cubelet::detail::Branch CUBELET_GUARD((__VA_ARGS__), CUBELET_HERE); CUBELET_GUARD.next_pass();) \
    if (CUBELET_GUARD.first_pass())

/// A traced `while`.
#define while_(...)                                              \
  for (::cubelet::detail::WhileLoop CUBELET_GUARD{CUBELET_HERE}; \
       CUBELET_GUARD.next_pass() && ::cubelet::detail::WhileLoop::go_on_if((__VA_ARGS__));)

/// A traced `switch` on an integer: `switch_ (k) { case_ (1, 2) {…} default_ {…} }`. No case falls into the next.
#define switch_(...) \
  for (::cubelet::detail::Switch CUBELET_GUARD((__VA_ARGS__), CUBELET_HERE); CUBELET_GUARD.next_pass();)
#define case_(...) for (::cubelet::detail::Case CUBELET_GUARD(CUBELET_HERE, __VA_ARGS__); CUBELET_GUARD.next_pass();)
#define default_ for (::cubelet::detail::Case CUBELET_GUARD{CUBELET_HERE}; CUBELET_GUARD.next_pass();)
