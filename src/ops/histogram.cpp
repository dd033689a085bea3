// Each cube counts a chunk in shared memory, if the bins fit there, and adds its counts to the result.
#include <cmath>
#include <cubelet/ops/select.hpp>

#include "ops/lines.hpp"

namespace cubelet {
namespace library {
namespace {

/// So few that a float can estimate the bin to within one.
constexpr int most_bins = 1 << 20;

/// The estimate is corrected by products, which are exact for integers.
template <class T>
Index bin_of(const Var<T>& offset, const Var<T>& span, const Index& bins) {
  using Real = Var<std::conditional_t<std::is_same_v<T, double>, double, float>>;
  const Index near(Real(offset) * (Real(bins) / Real(span)));
  const Var<T> scaled = offset * Var<T>(bins);
  const Index bin = near - Index(scaled < Var<T>(near) * span) + Index(scaled >= Var<T>(near + 1) * span);
  return clamp(bin, 0, bins - 1);
}

template <class T>
void count_bins(const Source& x, Array<std::uint32_t> counts, const Var<T>& low, const Var<T>& high,
                Comptime<int> shared_bins, const Index& chunk_length) {
  const Line line(x, true);
  const Index bins = counts.size(), begin = line.chunk * chunk_length;
  const Array<std::uint32_t> own = *shared_bins > 0 ? shared<std::uint32_t>(*shared_bins) : counts;
  if (*shared_bins > 0) {
    line.each(0, bins, 1, [&](const Index& bin, int /*way*/) { own[bin] = 0; });
    sync_cube();
  }
  line.each(begin, begin + min(chunk_length, x.shape(0) - begin), 1, [&](const Index& i, int /*way*/) {
    const bool may_wrap = x.elem() == Elem::u64 && std::is_integral_v<T>;
    const Var<T> value = may_wrap ? Var<T>(min(line(x, i).as<std::uint64_t>(), INT64_MAX)) : line(x, i).as<T>();
    if_ ((value >= low) & (value <= high)) atomic::add(own[bin_of(value - low, high - low, bins)], 1);
  });
  if (*shared_bins == 0) return;
  sync_cube();
  line.each(0, bins, 1, [&](const Index& bin, int /*way*/) {
    if_ (own[bin] != 0) atomic::add(counts[bin], own[bin]);
  });
}

/// What the bins are worked out in: integers where the elements and the ends are, and the products fit.
Elem type_for(Elem elem, const ops::Bins& bins) {
  if (is_real(elem) || bins.low != std::floor(bins.low) || bins.high != std::floor(bins.high)) {
    return bytes_of(elem) > (is_real(elem) ? 4 : 2) ? Elem::f64 : Elem::f32;
  }
  const double largest = std::max({-bins.low, bins.high, (bins.high - bins.low) * (bins.count + 2)});
  if (largest >= 0x1p62) return Elem::f64;
  return largest < 0x1p31 && (bytes_of(elem) < 4 || elem == Elem::i32) ? Elem::i32 : Elem::i64;
}

/// Whether the products and the quotient of `bin_of` are finite. Integers that `type_for` chooses pass as doubles do.
template <class Real>
bool can_hold(const ops::Bins& bins) {
  constexpr double limit = std::numeric_limits<Real>::max();
  if (!(bins.low < bins.high && std::max(-bins.low, bins.high) * 2 * (bins.count + 2) < limit)) return false;
  return (static_cast<Real>(bins.high) - static_cast<Real>(bins.low)) * limit > bins.count;
}

}  // namespace
}  // namespace library

detail::RawBuffer detail::histogram_of(const AnyBuffer& x, const ops::Bins& bins, const Destination& to) {
  using namespace library;
  static const Strategies strategies("histogram", {{.depth = 65536}},
                                     {{.units = 256, .depth = 8192}, {.units = 512, .depth = 65536}});
  const Call call("histogram", to, {x});
  const Elem elem = type_for(x.elem, bins);
  if (bins.count < 1 || bins.count > most_bins) call.refuse("there are 1 to {} bins, not {}.", most_bins, bins.count);
  if (!(elem == Elem::f32 ? can_hold<float>(bins) : can_hold<double>(bins))) {
    call.refuse("{} cannot hold {} bins from {} to {}.", elem, bins.count, bins.low, bins.high);
  }
  if (x.size() > UINT32_MAX) call.refuse("a count has 32 bits, but the shape {} has more elements.", x.shape());
  const Result result(call, to, bins.count, Result::contiguity);
  call.zero(result.buffer);
  if (x.size() == 0) return result.finish();

  const AnyBuffer line = with_new_axis(call.flat(merge_axes({x})[0]), 1);
  const int room = static_cast<int>(call.properties().max_shared_memory / 4);
  const int shared_bins = bins.count <= std::min(room, 1024) ? std::min(room, 1024)
                          : bins.count <= room / 2           ? room / 2
                                                             : 0;
  strategies.run(call, {line, result.buffer}, [&](const Call& on, const Plan& plan) {
    const std::int64_t chunk_length = round_up(divide_up(x.size(), enough_cubes(on)), plan.depth);
    among<float, double, std::int32_t, std::int64_t>(elem, [&]<class T>() {
      on.launch<count_bins<T>>(grid_of_lines(line, true, plan.units, divide_up(x.size(), chunk_length)), line,
                               Buffer<std::uint32_t>(result.buffer.raw), static_cast<T>(bins.low),
                               static_cast<T>(bins.high), shared_bins, chunk_length);
    });
  });
  return result.finish();
}

}  // namespace cubelet
