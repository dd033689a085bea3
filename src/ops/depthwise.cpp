// A depthwise convolution for a CPU. A cube is one register wide. It copies a band of a channel's rows, with their
// padding, into the first cache, so that no tap needs a mask. A unit then takes several rows of places at a time, which
// share most of their elements.
#include "ops/depthwise.hpp"

#include <algorithm>

#include "ops/processor.hpp"

namespace cubelet::library {
namespace {

constexpr int bytes_of_band = 32 << 10;

/// Fills `band` with so many `lines` of the padded channel, from `first_line` on.
template <class Sum>
void copy_band(const Source& x, const Position& channel, const Shape& padding, const Array<Sum>& band,
               const Index& first_line, const Index& lines, const Index& pitch) {
  for (const Index& line : range(lines)) {
    const Index y = first_line + line - padding[0];
    const I32 width(select((y >= 0) & (y < x.shape(2)), x.shape(3), 0));
    for (const Index& first : range(0, pitch, cube_dim())) {
      const Index at = first + unit_pos() - padding[1];
      const I32 narrow = I32(first - padding[1]) + I32(unit_pos());  // Its test takes one register.
      band[line * pitch + first + unit_pos()] =
          only_if<Sum>((narrow >= 0) & (narrow < width), [&] { return x(channel, {y, at}).as<Sum>(); });
    }
  }
}

template <class Sum>
void convolve_band(const Source& x, const Source& weights, const Source& bias, const Sink& out, Comptime<Window> window,
                   Comptime<int> down, const Index& rows_of_cube, const Index& pitch) {
  const Shape &size = window->size, &stride = window->stride, &dilation = window->dilation;
  const Position place = out.unravel(cube_pos_z(), 2);
  const Index top = cube_pos_y() * rows_of_cube, rows = min(rows_of_cube, out.shape(2) - top);
  const Array<Sum> band = shared<Sum>(bytes_of_band / sizeof(Sum));
  copy_band(x, {place[0], place[1] / (out.shape(1) / x.shape(1))}, window->padding, band, top * stride[0],
            (divide_up(rows, *down) * *down - 1) * stride[0] + window->reach(0), pitch);

  std::vector<Var<Sum>> taps;
  for (int tap = 0; tap < product_of(size); ++tap) taps.push_back(weights({}, {place[1], tap}).as<Sum>());
  const Var<Sum> start = bias.exists() ? bias({}, {place[1]}).as<Sum>() : Var<Sum>();
  for (const Index& first_row : range(0, rows, *down)) {
    for (const Index& first : range(0, out.shape(3), cube_dim())) {
      // Masked stores are slow, so the last strip is moved back over its neighbour.
      const Index column = min(first, out.shape(3) - cube_dim()) + unit_pos();
      sync_cube();
      std::vector<Var<Sum>> sums(*down, start);
      for (int across = 0; across < size[1]; ++across) {
        Index at = first_row * stride[0] * pitch + column * stride[1] + across * dilation[1];
        for (std::int64_t line = 0; line < (*down - 1) * stride[0] + window->reach(0); ++line, at += pitch) {
          const Var<Sum> element = band[at];
          for (int row = 0; row < *down; ++row) {
            const std::int64_t distance = line - row * stride[0], tap = distance / dilation[0];
            if (distance >= 0 && distance % dilation[0] == 0 && tap < size[0])
              sums[row] += taps[tap * size[1] + across] * element;
          }
        }
      }
      // Rows beyond the last land on it before its own sum does. A branch for each would spill the sums.
      for (int row = *down - 1; row >= 0; --row)
        out(place, {top + min(first_row + row, rows - 1), column}).set(sums[row]);
    }
  }
}

}  // namespace

bool convolve_in_bands(const Call& call, Elem sum, const AnyBuffer& x, const AnyBuffer& filters, const AnyBuffer& bias,
                       const AnyBuffer& out, const Window& window) {
  constexpr std::int64_t fewest_units = 4, most_down = 8;
  if (!is_like_cpu(call) || x.size() == 0 || out.shape(3) < fewest_units) return false;
  int units = processor_of(call).lanes(sum);
  while (units > out.shape(3)) units /= 2;
  const auto down = static_cast<int>(divide_up(out.shape(2), divide_up(out.shape(2), most_down)));
  const std::int64_t pitch = round_up((out.shape(3) - 1) * window.stride[1] + window.reach(1), units);
  const std::int64_t lines = bytes_of_band / bytes_of(sum) / pitch;
  const std::int64_t rows = (lines - window.reach(0) + window.stride[0]) / window.stride[0] / down * down;
  if (rows <= 0 || call.properties().max_shared_memory < bytes_of_band) return false;

  const Grid grid{.cubes = {1, divide_up(out.shape(2), rows), out.shape(0) * out.shape(1)}, .units = units};
  among<float, double, std::int32_t>(sum, [&]<class Sum>() {
    with_wide_addresses(call).launch<convolve_band<Sum>>(grid, x, filters, bias, out, window, down, rows, pitch);
  });
  return true;
}

}  // namespace cubelet::library
