#include <cubelet/ops/reduce.hpp>

#include "ops/factor.hpp"
#include "ops/reduction.hpp"

namespace cubelet {
namespace library {
namespace {

using ops::Code;

float largest_code(Code code) {
  constexpr float largest[] = {127, 7, 1, 448, 57344, 6};
  return largest[static_cast<int>(code)];
}

/// `items` are the units that share a block while its scale is found.
const Strategies& quantising_strategies() {
  static const Strategies strategies("quantise", {{.units = 64}, {.units = 256, .items = 16}},
                                     {{.units = 128, .items = 8}, {.units = 256, .items = 32}, {.units = 64}});
  return strategies;
}

/// Along the grid's x, so many units take each element of `out` along its last axis. Its y counts the other axes.
Position own_row(const Sink& out, int team = 1) {
  if_ (absolute_pos_x() / team >= out.shape(-1)) return_();
  return out.unravel(cube_pos_y(), out.rank() - 1);
}

Grid grid_of_rows(const Plan& plan, const AnyBuffer& out, int team = 1) {
  return {.cubes = {divide_up(out.shape(-1) * team, plan.units), out.size() / out.shape(-1)}, .units = plan.units};
}

/// A team within a plane takes a block. If that holds a NaN or an infinity, so does its scale.
void find_scales(const Source& x, const Sink& scales, Comptime<int> team, const Index& block, const F32& largest) {
  const Position row = own_row(scales, *team);
  const Index number = absolute_pos_x() / *team, member = unit_pos() % *team, begin = number * block;
  F32 peak = 0;
  for (const Index& i : range(member, min(block, x.shape(-1) - begin), *team))
    peak = extreme(true, peak, abs(x(row, {begin + i}).as<float>()));
  for (int mask = *team / 2; mask > 0; mask /= 2) peak = extreme(true, peak, plane::shuffle_xor(peak, mask));
  if_ (member == 0) scales(row, {number}).set(peak / largest);
}

U32 encode(Code code, const F32& number) {
  if (code == Code::e4m3) return U32(reinterpret<std::uint8_t>(Var<e4m3>(number)));
  if (code == Code::e5m2) return U32(reinterpret<std::uint8_t>(Var<e5m2>(number)));
  if (code == Code::e2m1) return U32(reinterpret<std::uint8_t>(Var<e2m1>(number)));
  return U32(I32(clamp(rint(number), -largest_code(code), largest_code(code)))) & ((1 << bits_of(code)) - 1);
}

/// A unit makes a byte.
void pack_codes(const Source& x, const Source& scales, const Sink& codes, Comptime<ops::Quantisation> format) {
  const Position row = own_row(codes);
  const int bits = bits_of(format->code);
  U32 byte = 0;
  for (int k = 0; k < 8 / bits; ++k) {
    const Index i = absolute_pos_x() * (8 / bits) + k;
    if_ (i < x.shape(-1)) {
      const F32 scale = scales(row, {format->block == 0 ? Index(0) : i / format->block}).as<float>();
      byte |= encode(format->code, select(scale == 0, 0, x(row, {i}).as<float>() / scale)) << (k * bits);
    }
  }
  codes(row, {absolute_pos_x()}).set(byte);
}

void expand_codes(const Factor& x, const Sink& out) {
  Position batch = own_row(out);
  const Index row = batch.back();
  batch.pop_back();
  out(batch, {row, absolute_pos_x()}).set(x(batch, row, absolute_pos_x()));
}

void launch_quantise(const Call& call, const Plan& plan, const AnyBuffer& x, const ops::Quantisation& format,
                     const AnyBuffer& codes, const AnyBuffer& scales) {
  constexpr std::int64_t part = 64;  // Of a whole tensor's block.
  const bool is_whole = format.block == 0;
  const int team = std::min(plan.items, call.properties().plane_dim);
  const AnyBuffer peaks =
      is_whole ? call.empty(with_size(x.shape(), -1, divide_up(x.shape(-1), part)), Elem::f32) : scales;
  call.launch<find_scales>(grid_of_rows(plan, peaks, team), x, peaks, team, is_whole ? part : format.block,
                           largest_code(format.code));
  if (is_whole) ops::max(Buffer<float>(peaks.raw), {}, {call.stream, Buffer<float>(scales.raw)});
  call.launch<pack_codes>(grid_of_rows(plan, codes), x, is_whole ? broadcast(scales, x.shape()) : scales, codes,
                          format);
}

}  // namespace
}  // namespace library

ops::Quantised detail::quantise_buffer(const AnyBuffer& x, const ops::Quantisation& format,
                                       const Destination& into_codes, const Destination& into_scales) {
  using namespace library;
  const Call call("quantise", into_codes.stream != nullptr ? into_codes : into_scales, {x});
  const auto [code_shape, scale_shape] = stored_shapes(call, format, x.shape());
  const Result codes(call, into_codes, code_shape), scales(call, into_scales, scale_shape);
  if (x.size() == 0) {
    call.zero(scales.buffer);
  } else {
    quantising_strategies().run(call, {x, codes.buffer, scales.buffer}, [&](const Call& on, const Plan& plan) {
      launch_quantise(on, plan, x, format, codes.buffer, scales.buffer);
    });
  }
  return {format, x.shape(), Buffer<std::uint8_t>(codes.finish()), Buffer<float>(scales.finish())};
}

detail::RawBuffer detail::dequantise_buffer(const ops::Quantised& x, const Destination& to) {
  using namespace library;
  const Call call("dequantise", to, {x.codes, x.scales});
  const FactorBuffers factor = FactorBuffers::quantised(call, x);
  const Result result(call, to, x.shape.rank() < 2 ? x.shape : factor.outline().shape());
  if (result.buffer.size() == 0) return result.finish();
  const AnyBuffer out = x.shape.rank() < 2 ? with_new_axis(result.buffer, 0) : result.buffer;
  quantising_strategies().run(call, {factor.numbers, out}, [&](const Call& on, const Plan& plan) {
    on.launch<expand_codes>(grid_of_rows(plan, out), factor, out);
  });
  return result.finish();
}

}  // namespace cubelet
