#include "ir/op.hpp"

#include <limits>

#include "ir/fold.hpp"
#include "support/fail.hpp"

namespace cubelet::ir {
namespace {

/// Names that are C++ keywords end in an underscore, which the IR's text leaves out.
constexpr std::string_view spelt(std::string_view name) { return name.substr(0, name.find_last_not_of('_') + 1); }

constexpr OpInfo rows[] = {
#define CUBELET_OP(name, rule, domain, effect) \
  {spelt(#name), Rule::rule, Domain::domain, Effect::effect, nullptr, false},
#define CUBELET_MAP(name, rule, domain) {#name, Rule::rule, Domain::domain, Effect::pure, fold::name, false},
#define CUBELET_MATH(name, rule) {#name, Rule::rule, Domain::floating, Effect::pure, fold::name, true},
#include <cubelet/core/op_table.inc>
#undef CUBELET_OP
#undef CUBELET_MAP
#undef CUBELET_MATH
};

}  // namespace

constinit const std::span<const OpInfo> op_table = rows;

bool accepts(Domain domain, Elem elem) {
  if (is_minifloat(elem)) return domain == Domain::any;
  switch (domain) {
    case Domain::number:
      return elem != Elem::boolean;
    case Domain::integer:
      return is_integer(elem);
    case Domain::floating:
      return is_float(elem);
    case Domain::bits:
      return !is_float(elem);
    default:
      return true;
  }
}

Op combiner_of(Op atomic) {
  switch (atomic) {
    case Op::atomic_add:
      return Op::add;
    case Op::atomic_min:
      return Op::min;
    case Op::atomic_max:
      return Op::max;
    case Op::atomic_and:
      return Op::bit_and;
    case Op::atomic_or:
      return Op::bit_or;
    case Op::atomic_xor:
      return Op::bit_xor;
    default:
      fail_internal("{} combines nothing", info(atomic).name);
  }
}

Bits identity(Op combine, Elem elem) {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  const Bits largest = is_signed(elem) ? all_ones(elem) >> 1 : all_ones(elem);
  switch (combine) {
    case Op::mul:
      return is_float(elem) ? from_double(elem, 1) : 1;
    case Op::min:
      return is_float(elem) ? from_double(elem, nan) : largest;
    case Op::max:
      return is_float(elem) ? from_double(elem, nan) : ~largest & all_ones(elem);
    case Op::bit_and:
      return all_ones(elem);
    default:
      return 0;
  }
}

}  // namespace cubelet::ir
