// A cube, or for lines that lie side by side a unit, goes over a line three times. The first brings it into a cache.
#include <cubelet/ops/normalise.hpp>

#include "ops/gpu/lines_in_registers.hpp"
#include "ops/lines.hpp"

namespace cubelet {
namespace library {
namespace {

using detail::Normaliser;

template <class T, class Term>
Var<T> sum_of(const Line& line, const Index& length, int ways, Term term) {
  std::vector<Var<T>> parts(ways);
  line.each(0, length, ways, [&](const Index& i, int way) { parts[way] += term(i); });
  return line.sum(combine_all<Var<T>>(parts, std::plus()));
}

template <class T>
void softmax_lines(const Source& x, const Sink& out, Comptime<bool> by_cube, Comptime<int> ways) {
  const Line line(x, *by_cube);
  const Index length = x.shape(-2);
  std::vector<Var<T>> peaks(*ways, -std::numeric_limits<T>::infinity());
  // A NaN need not win here: it spoils the sum.
  const auto greater = [](const Var<T>& a, const Var<T>& b) { return select(b > a, b, a); };
  line.each(0, length, *ways, [&](const Index& i, int way) { peaks[way] = greater(peaks[way], line(x, i).as<T>()); });
  const Var<T> peak = line.max(combine_all<Var<T>>(peaks, greater));

  const bool keeps = out.elem() == elem_of<T>();  // Whether the result can hold the powers exactly meanwhile.
  const auto power = [&](const Index& i) { return exp(line(x, i).as<T>() - peak); };
  const Var<T> scale = 1 / sum_of<T>(line, length, *ways, [&](const Index& i) {
                         const Var<T> term = power(i);
                         if (keeps) line(out, i).set(term);
                         return term;
                       });
  line.each(0, length, *ways,
            [&](const Index& i, int /*way*/) { line(out, i).set((keeps ? line(out, i).as<T>() : power(i)) * scale); });
}

/// The variance is summed about the mean, since a sum of squares would lose it where the mean is large.
template <class T>
void norm_lines(const Source& x, const Source& weight, const Source& bias, const Sink& out, Comptime<bool> centres,
                Comptime<bool> by_cube, Comptime<int> ways, const Var<T>& epsilon) {
  const Line line(x, *by_cube);
  const Index length = x.shape(-2);
  const auto mean_of = [&](const auto& term) { return sum_of<T>(line, length, *ways, term) / Var<T>(length); };
  const auto plain = [&](const Index& i) { return line(x, i).as<T>(); };
  const Var<T> mean = *centres ? mean_of(plain) : Var<T>();
  const auto centred = [&](const Index& i) { return *centres ? plain(i) - mean : plain(i); };
  const Var<T> scale = 1 / sqrt(epsilon + mean_of([&](const Index& i) { return centred(i) * centred(i); }));
  line.each(0, length, *ways, [&](const Index& i, int /*way*/) {
    Var<T> value = centred(i) * scale;
    if (weight.exists()) value *= line(weight, i).as<T>();
    if (bias.exists()) value += line(bias, i).as<T>();
    line(out, i).set(value);
  });
}

}  // namespace
}  // namespace library

detail::RawBuffer detail::normalise_buffer(const NormaliseJob& job, const Destination& to) {
  using namespace library;
  static const Strategies strategies(
      "normalise", {{.items = 4}, {.items = 2}, {.items = 1}},
      {{.units = 256, .items = 4}, {.units = 128, .items = 8}, {.units = 1024, .items = 2}});
  constexpr const char* names[] = {"softmax", "layer_norm", "rms_norm"};
  const Call call(names[static_cast<int>(job.kind)], to, {job.x}, {job.weight, job.bias});
  const Shape& shape = job.x.shape();
  const int along = call.axis_of(shape, job.axis);
  if (!(job.epsilon >= 0)) call.refuse("epsilon is 0 or more, not {}.", job.epsilon);
  const AnyBuffer weight = call.broadcast(job.weight, shape, "the weight"),
                  bias = call.broadcast(job.bias, shape, "the bias");
  const Result result(call, to, shape, Result::may_replace_input);
  if (job.x.size() == 0) return result.finish();

  const Buffers lines = as_lines({job.x, weight, bias, result.buffer}, along);
  if (normalise_in_registers(call, job.kind, job.epsilon, lines)) return result.finish();
  strategies.run(call, lines, [&](const Call& on, const Plan& plan) {
    const bool by_cube = suits_whole_cubes(lines[0]);
    const Grid grid = grid_of_lines(lines[0], by_cube, by_cube ? units_along(on, plan, shape[along]) : plan.units);
    with_float(job.x.elem, [&]<class T>() {
      if (job.kind == Normaliser::softmax)
        return on.launch<softmax_lines<T>>(grid, lines[0], lines[3], by_cube, plan.items);
      on.launch<norm_lines<T>>(grid, lines[0], lines[1], lines[2], lines[3], job.kind == Normaliser::layer_norm,
                               by_cube, plan.items, static_cast<T>(job.epsilon));
    });
  });
  return result.finish();
}

}  // namespace cubelet
