#include "skips.hpp"

namespace cubelet::suite {
namespace {

/// Some layers, whose number the kernel is specialised on, and a weight for each.
struct Layers {
  std::vector<Array<const int>> values;
  std::vector<I32> weights;
};

}  // namespace
}  // namespace cubelet::suite

template <>
struct cubelet::LaunchArg<cubelet::suite::Layers> {
  using RuntimeArg = std::vector<std::pair<Buffer<int>, int>>;
  using CompilationArg = std::size_t;

  static CompilationArg register_arg(const RuntimeArg& layers, KernelLauncher& launcher) {
    for (const auto& [buffer, weight] : layers) {
      launcher.register_array(buffer, Visibility::read);
      launcher.register_scalar(weight);
    }
    return layers.size();
  }
  static suite::Layers expand(const CompilationArg& count, KernelBuilder& builder) {
    suite::Layers layers;
    for (std::size_t i = 0; i < count; ++i) {
      layers.values.push_back(builder.array<const int>());
      layers.weights.push_back(builder.scalar<int>());
    }
    return layers;
  }
};

namespace cubelet::suite {
namespace {

void blend(I32 bias, const Layers& layers, Array<int> out) {
  for (std::size_t i = 0; i < layers.values.size(); ++i) bias += layers.values[i][unit_pos()] * layers.weights[i];
  out[unit_pos()] = bias;
}

TEST(Arguments, AUsersTypeComesInThroughLaunchArg) {
  const Buffer<int> out = filled(2);
  LaunchArg<Layers>::RuntimeArg layers;
  device().launch<blend>(Grid{.units = {2}}, 5, layers, out);
  EXPECT_TRUE(holds(out, {5, 5}));
  for (int i = 1; i <= 20; ++i) layers.emplace_back(device().upload(std::vector{1, i}), i);
  device().launch<blend>(Grid{.units = {2}}, 5, layers, out);
  EXPECT_TRUE(holds(out, {5 + 210, 5 + 2870}));
}

template <class Real, class R = Var<Real>>
void every_scalar(Var<std::int8_t> a, R b, Bool c, Var<f16> d, U64 e, Array<Real> out, Index f, Var<std::uint16_t> g,
                  F32 h, Var<bf16> i, I64 j, Var<std::int8_t> k, U32 l, Var<std::int16_t> m, I32 n, Var<std::uint8_t> o,
                  Index p) {
  write_row<Real>(out, 0,
                  {R(a), b, R(c), R(d), R(e), R(f), R(g), R(h), R(i), R(j), R(k), R(l), R(m), R(n), R(o), R(p)});
}

template <class Real>
void expect_every_scalar() {
  for (const LaunchOptions& options : {LaunchOptions{}, wide}) {
    const Buffer<Real> out = filled<Real>(16);
    device().launch<every_scalar<Real>>(one_unit, options, -128, Real(0.1), true, 1.5, 1ULL << 63, out, -6, 65535,
                                        0.25F, -3, -(1LL << 40), 11, 4000000000U, -13, -14, 255, 16);
    EXPECT_TRUE(
        holds(out, {-128, Real(0.1), 1, 1.5, 0x1p63, -6, 65535, 0.25, -3, -0x1p40, 11, 4e9, -13, -14, 255, 16}));
  }
}

TEST(Arguments, ScalarsOfEveryTypeArriveInAnyOrder) {
  has_doubles() ? expect_every_scalar<double>() : expect_every_scalar<float>();
}

int traces = 0;

void polynomial(Array<int> x, Comptime<std::vector<int>> coefficients) {
  ++traces;
  I32 sum = 0;
  for (const int coefficient : *coefficients) sum = sum * x[0] + coefficient;
  x[0] = sum;
}

TEST(Arguments, EachValueOfAComptimeIsTracedOnce) {
  const Buffer<int> x = filled(1, 2);
  for (const std::vector<int>& coefficients : {std::vector{1, 0, 1}, std::vector{2, 1}, std::vector{1, 0, 1}}) {
    device().launch<polynomial>(one_unit, x, coefficients);
  }
  EXPECT_TRUE(holds(x, {122}));
  EXPECT_EQ(traces, 2);
}

int host_state = 0;

TEST(Arguments, WhatAKernelReadsFromTheHostIsFrozenIntoIt) {
  constexpr auto kernel = [](Array<int> x) { x[0] += host_state; };
  const Buffer<int> x = filled(1, 0);
  for (const int state : {7, 100}) {
    host_state = state;
    device().launch<kernel>(one_unit, x);
  }
  EXPECT_TRUE(holds(x, {14}));
}

TEST(Arguments, ADefinitionThatIsBuiltAtRunTimeLaunches) {
  const KernelSettings settings = {.name = "fused", .cube_dim = {32}, .device = device().properties()};
  KernelBuilder builder(settings);
  const Tensor<const float> x = builder.tensor<const float>("x", 1);
  const Array<float> y = builder.array<float>("y");
  if_ (absolute_pos() >= y.size()) return_();
  F32 value = x(absolute_pos());
  for (const char step : std::string("+*+"))
    value = step == '+' ? value + builder.scalar<float>() : value * builder.scalar<float>();
  y[absolute_pos()] = value;
  const KernelDefinition definition = KernelIntegrator(builder.finish()).integrate(settings);

  const Buffer<float> out = filled<float>(50);
  KernelLauncher launcher;
  launcher.register_tensor(device().upload(table<float>(100, [](int i) { return i; })).strided({50}, {2}),
                           Visibility::read);
  launcher.register_array(out);
  for (const float scalar : {1.0F, 3.0F, 0.5F}) launcher.register_scalar(scalar);
  device().launch(definition, cover(50), launcher);
  EXPECT_TRUE(holds(out, table<float>(50, [](int i) { return (2 * i + 1) * 3 + 0.5; })));
}

}  // namespace
}  // namespace cubelet::suite
