#include "ops/gpu/tile_attention.hpp"

#include <cubelet/lang/ptx.hpp>

namespace cubelet::library {
namespace {

constexpr float unseen = -std::numeric_limits<float>::infinity();

F32 exact_power(F32 x) { return exp2(x); }
/// One instruction, since it flushes what is too small to count beside the greatest weight, which is 1.
F32 power_of_two(const F32& x) { return ptx<exact_power>("ex2.approx.ftz.f32 %0, %1;", x); }

F32 base_of(const F32& peak) { return select(peak == unseen, 0, peak); }

/// The scale is folded into one `fma`. What rounding adds to the peak's score is then a factor of all weights, and
/// could overflow. So where scores are too large to have a fraction, the scale gives way to a power of 2.
F32 weight_of(const F32& product, const F32& peak, const F32& scale) {
  constexpr std::uint32_t exponent = 0x7f800000;
  const F32 base = base_of(peak);
  const F32 rate =
      select(abs(base * scale) < 0x1p23F, scale, reinterpret<float>(reinterpret<std::uint32_t>(scale) & exponent));
  return power_of_two(fma(product, rate, -base * rate));
}

}  // namespace

std::int64_t TileAttention::shared_bytes(const Call& call) const {
  constexpr std::int64_t barriers = 1024, columns = 16;
  const std::int64_t halves = queries() * (features + piece) + stages * keys * (features + value_features);
  const std::int64_t sums = keeps_sums_in_registers(call) ? 0 : value_features + 2 * keys + columns;
  return 2 * halves + 4 * sums * queries() + barriers;
}

/// A head's tiles follow each other, so that its keys stay in the cache. Its last queries see most, and start first.
void QueryTile::for_each(const AnyTensor& out, const Index& key_heads, const Index& keys, const TileAttention& form,
                         const std::function<void(const QueryTile&)>& work) {
  const Index each = divide_up(out.shape(2), form.queries());
  for (const Index& number : range(cube_pos_x(), each * out.shape(1) * out.shape(0), cube_count_x()).unroll(1)) {
    const Index matrix = number / each, first = (each - 1 - (number - matrix * each)) * form.queries();
    const Position head = out.unravel(matrix, 2);
    const Index seen = form.causal ? keys - out.shape(2) + first + 1 : keys;
    const Index end = form.causal ? clamp(seen + (form.queries() - 1), 1, keys) : keys;
    work({head, {head[0], head[1] / (out.shape(1) / key_heads)}, first, seen, divide_up(end, form.keys)});
  }
}

RunningSoftmax::RunningSoftmax(const TileAttention& form, const QueryTile& tile, const Index& plane, const F32& scale)
    : sums(plane_queries, form.value_features),
      form_(form),
      corner_{tile.head, tile.first + plane * plane_queries, 0},
      seen_(form.causal ? tile.seen + plane * plane_queries : tile.seen),
      scale_(scale),
      peaks_(plane_queries, 1),
      totals_(plane_queries, 1),
      worth_(plane_queries, 1) {
  peaks_.fill(unseen);
}

void RunningSoftmax::weigh(plane::Matrix<float>& scores, const Index& block) {
  if (form_.scales_first) scores.apply([&](const F32& product) { return product * scale_; });
  const F32 scale = form_.scales_first ? F32(1) : scale_;
  const Index seen = seen_ - block * form_.keys;
  if_ (seen < form_.keys) {
    scores.apply_at([&](const Index& row, const Index& key, const F32& product) {
      return select(key < (form_.causal ? seen + row : seen), product, unseen);
    });
  }
  worth_ = peaks_;
  peaks_.apply([](const F32& peak, const F32& next) { return max(peak, next); }, scores.row_maxima());
  worth_.apply([&](const F32& old, const F32& peak) { return power_of_two((old - base_of(peak)) * scale); }, peaks_);
  scores.apply([&](const F32& product, const F32& peak) { return weight_of(product, peak, scale); }, peaks_);
  totals_.apply([](const F32& total, const F32& worth, const F32& more) { return total * worth + more; }, worth_,
                scores.row_sums());
}

void RunningSoftmax::rescale() { sums.apply(std::multiplies(), worth_); }

void RunningSoftmax::finish(const Output::Write& write) {
  worth_.apply([](const F32& /*old*/, const F32& total) { return select(total == 0, 0, 1 / total); }, totals_);
  rescale();
  write(corner_, Output::elements_of(sums));
}

}  // namespace cubelet::library
