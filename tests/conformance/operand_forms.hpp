// Runs a list of operations on pairs of values, in each form that a compiler treats differently.
#pragma once

#include "suite.hpp"

namespace cubelet::suite {

enum class Form : std::uint8_t { both_vary, right_is_uniform, right_is_constant, folded };

/// Folding every pair would make a long kernel.
constexpr bool is_tried(Form form, int left, int right) { return form != Form::folded || (left + 3 * right) % 7 == 0; }

/// Where memory holds only words, each narrow store is two atomics, and hundreds of those take a minute to compile.
template <class T>
using Stored = std::conditional_t<std::is_integral_v<T> && sizeof(T) < 4, int, T>;

/// `Subject` has the type `Element`, `values()`, and the same results from `traced(a, b)` and `plain(a, b)`. If
/// some may be inexact, `accepted(column, exact, got)` gives what to compare with.
template <class Subject, class T = typename Subject::Element>
void on_pairs(Array<const T> x, Tensor<Stored<T>> out, Comptime<Form> form) {
  const std::vector<T> values = Subject::values();
  const int count = static_cast<int>(values.size());
  const auto compute = [&](const Index& row, const Var<T>& a, const Var<T>& b) {
    int column = 0;
    for (const Var<T>& result : Subject::traced(a, b)) out(row, column++) = Var<Stored<T>>(result);
  };
  const Index left = unit_pos();
  if (*form == Form::both_vary || *form == Form::right_is_uniform) {
    const Index right = *form == Form::both_vary ? (cube_pos() + left) % count : cube_pos();
    return compute(right * count + left, x[left], x[right]);
  }
  int row = 0;
  for (int right = 0; right < count; ++right) {
    if (*form == Form::right_is_constant) compute(right * count + left, x[left], values[right]);
    for (int i = 0; i < count && *form == Form::folded; ++i) {
      if (is_tried(*form, i, right)) compute(row++, values[i], values[right]);
    }
  }
}

template <class Subject, class T = typename Subject::Element>
void expect_on_pairs() {
  const std::vector<T> values = Subject::values();
  const int count = static_cast<int>(values.size());
  for (const Form form : {Form::both_vary, Form::right_is_uniform, Form::right_is_constant, Form::folded}) {
    std::vector<T> want;
    for (int right = 0; right < count; ++right) {
      for (int left = 0; left < count; ++left) {
        if (is_tried(form, left, right)) append(want, Subject::plain(values[left], values[right]));
      }
    }
    // Stores that are contiguous and unchecked keep these long kernels quick to compile.
    const std::size_t columns = Subject::plain(values[0], values[0]).size();
    const Buffer<Stored<T>> out = filled<Stored<T>>({columns, want.size() / columns}, 77).permuted({1, 0});
    const LaunchOptions options = {.mode = Mode::unchecked, .fuse_multiply_add = false};
    const Grid grid = {.cubes = {form < Form::right_is_constant ? count : 1},
                       .units = {form == Form::folded ? 1 : count}};
    device().launch<on_pairs<Subject>>(grid, options, device().upload(values), out, form);
    if constexpr (requires { &Subject::accepted; }) {
      const std::vector<T> got = out.download();
      for (std::size_t i = 0; i < want.size(); ++i) want[i] = Subject::accepted(i % columns, want[i], got[i]);
    }
    EXPECT_TRUE(holds(out, want, columns)) << "\nin form " << static_cast<int>(form) << " of "
                                           << testing::PrintToString(Numbers(values.begin(), values.end()));
  }
}

}  // namespace cubelet::suite
