#include "ops/window.hpp"

namespace cubelet::library {

Window Window::checked(const Call& call, const AnyBuffer& x, const Window& given) {
  constexpr std::int64_t most = 1 << 20;
  const int axes = x.rank() - 2;
  if (axes < 1 || axes > 3)
    call.refuse("the input has a batch, channels and 1 to 3 spatial axes, but its shape is {}.", x.shape());
  const auto spread = [&](const Shape& numbers, std::string_view name, int least) {
    if (numbers.rank() != 1 && numbers.rank() != axes) {
      call.refuse("the {} is {}, but the shape {} has {} spatial axes.", name, numbers, x.shape(), axes);
    }
    Shape all;
    for (int axis = 0; axis < axes; ++axis) {
      all.push_back(numbers[numbers.rank() == 1 ? 0 : axis]);
      if (all[axis] < least || all[axis] > most) call.refuse("the {} is {} to {}, not {}.", name, least, most, numbers);
    }
    return all;
  };
  const Window window{spread(given.size, "window's size", 1), spread(given.stride, "stride", 1),
                      spread(given.padding, "padding", 0), spread(given.dilation, "dilation", 1)};
  for (int axis = 0; axis < axes; ++axis) {
    if (window.reach(axis) <= x.shape(2 + axis) + 2 * window.padding[axis]) continue;
    call.refuse("a window of {} with the dilation {} does not fit the shape {} with the padding {}.", window.size,
                window.dilation, x.shape(), window.padding);
  }
  return window;
}

Shape Window::places(const AnyBuffer& x) const {
  Shape counts;
  for (int axis = 0; axis < axes(); ++axis)
    counts.push_back((x.shape(2 + axis) + 2 * padding[axis] - reach(axis)) / stride[axis] + 1);
  return counts;
}

Position unravel(const Index& number, const Shape& sizes) {
  Position position;
  for (int axis = 0; axis < sizes.rank(); ++axis) {
    position.push_back(number / product_of(part_of(sizes, axis + 1, sizes.rank())) % sizes[axis]);
  }
  return position;
}

Grid grid_of_places(const Call& call, const AnyBuffer& out) {
  return grid_of_places(Plan{.rows = 4, .columns = is_like_cpu(call) ? 64 : 32}, out);
}

Grid grid_of_places(const Plan& plan, const AnyBuffer& out) {
  const std::int64_t length = out.shape(-1), rows = out.shape(-2);
  const int across = std::min(length <= 16 ? 16 : length <= 32 ? 32 : 128, plan.columns);
  const int down = rows >= plan.rows ? plan.rows : 1;
  return {.cubes = {divide_up(length, across), divide_up(rows, down), out.size() / length / rows},
          .units = {across, down}};
}

Position own_place(const AnyTensor& out) {
  if_ ((absolute_pos_x() >= out.shape(-1)) | (absolute_pos_y() >= out.shape(-2))) return_();
  Position place = out.unravel(cube_pos_z(), out.rank() - 2);
  place.push_back(absolute_pos_y());
  place.push_back(absolute_pos_x());
  return place;
}

void for_each_tap(const Window& window, const Source& x, const Position& place, const Index& channel,
                  const std::function<void(const Index& tap, const Element& element)>& use) {
  constexpr std::int64_t most_unrolled = 9;
  const std::int64_t taps = product_of(window.size);
  for (const Index& tap : range(taps).unroll(taps <= most_unrolled ? most_unrolled : 1)) {
    const Position within = unravel(tap, window.size);
    Position at = {place[0], channel};
    Bool is_inside = true;
    for (int axis = 0; axis < window.axes(); ++axis) {
      at.push_back(place[2 + axis] * window.stride[axis] +
                   (within[axis] * window.dilation[axis] - window.padding[axis]));
      if (window.padding[axis] > 0) is_inside &= (at.back() >= 0) & (at.back() < x.shape(2 + axis));
    }
    if_ (is_inside) use(tap, x(at));
  }
}

}  // namespace cubelet::library
