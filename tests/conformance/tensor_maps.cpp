#include <algorithm>

#include "suite.hpp"

namespace cubelet::suite {
namespace {

/// Each cube loads the tile that its row of `places` names, coordinates and then offsets, and writes it out as it lies.
template <class T, class Kind>
void load_tiles(TensorMap<const T, Kind> map, Tensor<const int> places, Array<T> out, Comptime<int> numbers) {
  const Array<T> tile = shared<T>(map.tile_size());
  const Barrier loaded(1);

  std::vector<Index> at, offsets;
  for (int i = 0; i < *numbers; ++i) (i < map.rank() ? at : offsets).emplace_back(places(cube_pos(), i));
  if_ (unit_pos() == 0) {
    loaded.arrive_and_expect(map.tile_size() * sizeof(T));
    map.load(tile, at, offsets, loaded);
  }
  loaded.wait(0);
  for (Index i : range(unit_pos(), tile.size(), cube_dim())) out[cube_pos() * tile.size() + i] = tile[i];
}

template <class T, class Kind>
Buffer<T> loaded(const Buffer<T>& tensor, const Kind& kind, const std::vector<std::vector<int>>& places, int tile_size,
                 const LaunchOptions& options = {}) {
  std::vector<int> flat;
  for (const std::vector<int>& place : places) append(flat, place);
  const Buffer<T> out = filled<T>({std::ssize(places) * tile_size});
  device().launch<load_tiles<T, Kind>>(
      Grid{.cubes = {std::ssize(places)}, .units = {40}}, options, tensor_map(tensor, kind),
      device().upload(flat, {places.size(), places[0].size()}), out, static_cast<int>(places[0].size()));
  return out;
}

/// Elements 1, 2, 3 and so on, up to `period`.
template <class T = int>
Buffer<T> counting(const Shape& shape, int period = 1 << 30) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) count *= size;
  return device().upload(table<T>(count, [&](int i) { return i % period + 1; }), shape);
}

/// What `counting(shape)` holds at a position, or 0 outside.
int count_at(const Shape& shape, const std::vector<int>& position) {
  std::int64_t number = 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (position[axis] < 0 || position[axis] >= shape[axis]) return 0;
    number = number * shape[axis] + position[axis];
  }
  return static_cast<int>(number + 1);
}

TEST(TensorMaps, ALoadFillsWhatLiesOutsideARaggedTensor) {
  const std::vector<std::vector<int>> places = {
      {0, 0}, {-2, -4}, {3, 4}, {5, 8}, {-3, 0}, {0, 12}, {INT32_MAX, 0}, {1, INT32_MAX - 3}, {INT32_MIN, INT32_MIN}};
  std::vector<double> want;
  for (const std::vector<int>& place : places) {
    for (int i = 0; i < 3 * 8; ++i) {
      const std::int64_t y = std::int64_t{place[0]} + i / 8, x = std::int64_t{place[1]} + i % 8;
      want.push_back(y >= 0 && y < 7 && x >= 0 && x < 10 ? static_cast<double>(y * 12 + x + 1) : not_a_number);
    }
  }
  const Buffer<float> tensor = counting<float>({7, 12}).sliced(1, 0, 10);
  EXPECT_TRUE(holds(loaded(tensor, Tiled{.shape = {3, 8}, .fill = Fill::nan}, places, 24), want, 8));
  for (double& value : want) value = value != value ? 0 : value;
  const Tiled promoted{.shape = {3, 8}, .l2_promotion = L2Promotion::bytes128};
  EXPECT_TRUE(holds(loaded(tensor, promoted, places, 24, wide), want, 8));
}

TEST(TensorMaps, ElementStridesSkipAtRank5WithAnAxisOfSize1) {
  const Shape shape = {3, 1, 4, 7, 8};
  const std::vector<std::vector<int>> places = {{0, 0, 0, 0, 0}, {1, -1, 2, -2, 4}};
  std::vector<int> want;
  for (const std::vector<int>& at : places) {
    for (int i = 0; i < 2 * 2 * 2 * 3 * 4; ++i) {
      want.push_back(count_at(
          shape, {at[0] + i / 48 * 2, at[1] + i / 24 % 2, at[2] + i / 12 % 2, at[3] + i / 4 % 3 * 3, at[4] + i % 4}));
    }
  }
  EXPECT_TRUE(holds(loaded(counting(shape), Tiled{{3, 2, 2, 7, 4}, {2, 1, 1, 3, 1}}, places, 96), want, 4));
}

TEST(TensorMaps, BytesLoadAtRank1) {
  const std::vector<int> want = table(64, [](int i) { return i < 16 || i >= 16 + 37 ? 0 : i - 15; });
  EXPECT_TRUE(holds(loaded(counting<std::uint8_t>({37}), Tiled{.shape = {32}}, {{-16}, {16}}, 32), want));
}

TEST(TensorMaps, ASwizzlePermutesTheChunksOfEachRow) {
  // The order of the eight chunks in each line of 128 bytes, as the PTX manual draws it.
  const char* const lines[] = {"01234567", "10325476", "23016745", "32107654",
                               "45670123", "54761032", "67452301", "76543210"};
  for (const auto& [swizzle, chunks] :
       {std::pair(Swizzle::bytes32, 2), {Swizzle::bytes64, 4}, {Swizzle::bytes128, 8}}) {
    const int columns = chunks * 4;
    const std::vector<int> want = table(16 * columns, [&, period = chunks](int i) {
      const int plain = i / 32 * 32 + (lines[i / 32 % period][i % 32 / 4] - '0') * 4 + i % 4;
      return count_at({15, 40}, {plain / columns, 4 + plain % columns});
    });
    const Tiled tiles{.shape = {16, columns}, .swizzle = swizzle};
    EXPECT_TRUE(holds(loaded(counting({15, 40}), tiles, {{0, 4}}, 16 * columns), want, columns)) << chunks;
  }
}

TEST(TensorMaps, AnInterleavedLayoutLoadsWholeGroupsOfChannels) {
  const std::vector<int> want = table(24, [](int i) { return count_at({2, 5, 4}, {i / 12, 3 + i / 4 % 3, i % 4}); });
  const Tiled tiles{.shape = {2, 3, 4}, .interleave = Interleave::bytes16};
  EXPECT_TRUE(holds(loaded(counting({2, 5, 4}), tiles, {{0, 3, 0}}, 24), want, 4));
}

TEST(TensorMaps, Im2colGivesTheRowsOfAPaddedStridedConvolution) {
  // A filter of 3 x 2 with padding of 1 x 0 and strides of 2 x 1 has 3 x 3 positions in an image of 5 x 4.
  const Shape shape = {2, 5, 4, 8};
  const Im2col kind{
      .pixels = 8, .channels = 4, .lower_corner = {-1, 0}, .upper_corner = {-1, -1}, .element_strides = {2, 1}};
  std::vector<std::vector<int>> places;
  std::vector<int> want;
  for (int tap = 0; tap < 6; ++tap) {
    for (int first = 0; first < 18; first += 8) {
      places.push_back({first / 9, first / 3 % 3 * 2 - 1, first % 3, 4, tap / 2, tap % 2});
      append(want, table(32, [&](int i) {
               const int output = first + i / 4;
               return count_at(shape, {output / 9, output / 3 % 3 * 2 - 1 + tap / 2, output % 3 + tap % 2, 4 + i % 4});
             }));
    }
  }
  EXPECT_TRUE(holds(loaded(counting(shape), kind, places, 32), want, 4));
}

TEST(TensorMaps, InterleavedIm2colStaysInOneGroupOfChannels) {
  // Two images of 3 x 2 pixels and three groups, under a filter of 1 x 2 with a column of padding on the left.
  const Shape shape = {2, 3, 3, 2, 4};
  const Im2col kind{
      .pixels = 9, .channels = 4, .lower_corner = {0, -1}, .upper_corner = {0, -1}, .interleave = Interleave::bytes16};
  std::vector<std::vector<int>> places;
  std::vector<int> want;
  for (int group = -1; group < 4; ++group) {
    const int tap = group & 1;
    places.push_back({0, group, 2, 0, 0, 0, tap});
    append(want, table(36, [&](int i) {
             const int output = 5 + i / 4;
             return count_at(shape, {output / 6, group, output / 2 % 3, output % 2 - 1 + tap, i % 4});
           }));
  }
  EXPECT_TRUE(holds(loaded(counting(shape), kind, places, 36), want, 4));
  EXPECT_TRUE(
      fails(ErrorKind::argument, {"the rank is 4 to 5, not 3"}, [&] { tensor_map(counting({2, 3, 4}), kind); }));
  EXPECT_TRUE(fails(ErrorKind::argument, {"a last axis of 16 bytes", "not 32"},
                    [&] { tensor_map(counting({2, 3, 3, 2, 8}), kind); }));
}

TEST(TensorMaps, Im2colWideStaysInOneRowOfEachImage) {
  const Shape shape = {2, 3, 4, 16};
  const Im2colWide kind{
      .pixels = 8, .channels = 16, .lower_corner = -1, .upper_corner = -1, .swizzle = Swizzle::bytes64};
  const std::vector<int> want = table(128, [&](int i) {
    const int position = 1 + i / 16, channel = (i % 16) ^ (i / 32 * 4);
    return count_at(shape, {position / 4, 1, position % 4 - 1 + 2, channel});
  });
  EXPECT_TRUE(holds(loaded(counting(shape), kind, {{0, 1, 0, 0, 2}}, 128), want, 16));
}

void transpose_tiles(TensorMap<const std::int64_t, Tiled> from, TensorMap<std::int64_t, Tiled> to) {
  const Array<std::int64_t> in = shared<std::int64_t>(256), out = shared<std::int64_t>(256);
  const Barrier loaded(1);
  if_ (unit_pos() == 0) {
    loaded.expect(2048);
    from.load(in, {cube_pos_y() * 16, cube_pos_x() * 16}, loaded);
    loaded.arrive();
  }
  loaded.wait(0);
  for (Index row : range(unit_pos_y(), 16, cube_dim_y())) {
    out[to.swizzled(unit_pos_x() * 16 + row)] = in[from.swizzled(row * 16 + unit_pos_x())];
  }
  fence_async();
  sync_cube();
  if_ (unit_pos() == 0) to.store(out, {cube_pos_x() * 16, cube_pos_y() * 16});
}

TEST(TensorMaps, AStoreIsClippedAndEndsWithTheKernel) {
  const Tiled tiles{.shape = {16, 16}, .swizzle = Swizzle::bytes128};
  const Buffer<std::int64_t> out = filled<std::int64_t>({23, 20});
  device().launch<transpose_tiles>(Grid{.cubes = {2, 2}, .units = {16, 4}},
                                   tensor_map(counting<std::int64_t>({19, 22}), tiles),
                                   tensor_map(out.sliced(0, 0, 22).sliced(1, 0, 19), tiles));
  EXPECT_TRUE(
      holds(out, table(460, [](int i) { return i >= 440 || i % 20 == 19 ? -1 : i % 20 * 22 + i / 20 + 1; }), 20));
}

/// Every cube combines a tile of its own into each row of the tensor, with another operation in each.
template <class T>
void reduce_rows(TensorMap<T, Tiled> map, Array<const T> values) {
  const Array<T> tile = shared<T>(8);
  tile[unit_pos()] = values[absolute_pos()];
  fence_async();
  sync_cube();
  if_ (unit_pos() != 0) return_();
  map.store_add(tile, {0, 0});
  map.store_min(tile, {1, 0});
  map.store_max(tile, {2, 0});
  if constexpr (std::is_integral_v<T>) {
    map.store_and(tile, {3, 0});
    map.store_or(tile, {4, 0});
    map.store_xor(tile, {5, 0});
  }
  commit_stores();
  wait_stores();
}

template <class T>
void expect_reductions(int rows) {
  constexpr int cubes = 9;
  const std::vector<int> values = scattered(cubes * 8);
  std::vector<int> want(48, 5);
  for (int i = 0; i < cubes * 8; ++i) {
    const int column = i % 8, v = values[i];
    const auto old = [&](int row) { return want[row * 8 + column]; };
    const int combined[] = {old(0) + v, std::min(old(1), v), std::max(old(2), v), old(3) & v, old(4) | v, old(5) ^ v};
    for (int row = 0; row < rows && column < 7; ++row) want[row * 8 + column] = combined[row];
  }
  const Buffer<T> out = filled<T>({6, 8}, T(5));
  device().launch<reduce_rows<T>>(Grid{.cubes = {cubes}, .units = {8}},
                                  tensor_map(out.sliced(1, 0, 7), Tiled{.shape = {1, 8}}),
                                  device().upload(table<T>(cubes * 8, [&](int i) { return values[i]; })));
  EXPECT_TRUE(holds(out, want, 8));
}

TEST(TensorMaps, ReducingStoresCombineTheTilesOfAllCubes) {
  expect_reductions<int>(6);
  expect_reductions<f16>(3);
}

void scatter_pixels(TensorMap<int, Im2col> map) {
  const Array<int> tile = shared<int>(map.tile_size());
  tile[unit_pos()] = I32(unit_pos());
  fence_async();
  sync_cube();
  if_ (unit_pos() == 0) map.store(tile, {0, 2, 0});
}

TEST(TensorMaps, AnIm2colStoreWritesThePixelsBetweenTheCorners) {
  const Buffer<int> out = filled({2, 4, 4});
  const Im2col kind{.pixels = 4, .channels = 4, .lower_corner = {1}, .upper_corner = {-1}};
  device().launch<scatter_pixels>(Grid{.cubes = {1}, .units = {16}}, tensor_map(out, kind));
  const int row_of_pixel[] = {-1, -1, 0, -1, -1, 1, 2, -1};
  EXPECT_TRUE(
      holds(out, table(32, [&](int i) { return row_of_pixel[i / 4] < 0 ? -1 : row_of_pixel[i / 4] * 4 + i % 4; }), 4));
}

void move_tile(TensorMap<int, Tiled> map, Index start, Index column, Index row) {
  const Array<int> all = shared<int>(36), tile = all.slice(start, start + 4);
  const Barrier loaded(1);
  for (Index i : range(all.size())) all[i] = 9;
  fence_async();
  loaded.arrive_and_expect(16);
  map.load(tile, {0, column}, loaded);
  loaded.wait(0);
  map.store(all, {row, 0});
}

TEST(TensorMaps, ACopyThatBreaksARuleIsHarmlessAndValidateModeNamesIt) {
  const auto run = [](const LaunchOptions& options, int start, int column, int row) {
    const Buffer<int> tensor = counting({2, 8});
    device().launch<move_tile>(one_unit, options, tensor_map(tensor, Tiled{.shape = {1, 4}}), start, column, row);
    return tensor.sliced(1, 0, 4).download();
  };
  EXPECT_EQ(run(validating, 0, 4, 1), (std::vector{1, 2, 3, 4, 5, 6, 7, 8}));
  EXPECT_EQ(run({}, 0, 3, 1), (std::vector{1, 2, 3, 4, 0, 0, 0, 0}));
  EXPECT_EQ(run({}, 1, 4, 1), (std::vector{1, 2, 3, 4, 9, 9, 9, 9}));
  EXPECT_EQ(run({}, 0, 4, -1), (std::vector{1, 2, 3, 4, 9, 10, 11, 12}));
  const std::string file = "tensor_maps.cpp:";
  EXPECT_TRUE(fails(ErrorKind::check, {file, "coordinate 3 on axis 1", "16 bytes"}, [&] { run(validating, 0, 3, 1); }));
  EXPECT_TRUE(fails(ErrorKind::check, {file, "byte 4", "128"}, [&] { run(validating, 1, 4, 1); }));
  EXPECT_TRUE(fails(ErrorKind::check, {file, "has 3 elements"}, [&] { run(validating, 33, 4, 1); }));
  EXPECT_TRUE(fails(ErrorKind::check, {file, "coordinate -1", "negative"}, [&] { run(validating, 0, 4, -1); }));
}

TEST(TensorMaps, AMapThatBreaksARuleIsRefusedWithTheRuleAndTheValue) {
  const auto refused = [](const Buffer<int>& tensor, const auto& kind, const std::vector<std::string>& words) {
    return fails(ErrorKind::argument, words, [&] { tensor_map(tensor, kind); });
  };
  const Buffer<int> flat = counting({4, 8}), images = counting({1, 4, 4, 8});
  const Tiled tiles{.shape = {2, 4}};
  EXPECT_TRUE(refused(counting({4, 5}), tiles, {"tensor_maps.cpp:", "multiples of 16 bytes", "is 20 bytes"}));
  EXPECT_TRUE(refused(flat.sliced(1, 1, 5), tiles, {"address", "4 past"}));
  EXPECT_TRUE(refused(flat.strided({2, 4}, {8, 2}), tiles, {"contiguous", "stride is 2"}));
  EXPECT_TRUE(refused(flat.sliced(0, 0, 0), tiles, {"1 to 2^32", "is 0"}));
  EXPECT_TRUE(refused(counting({1, 1, 1, 1, 1, 4}), tiles, {"1 to 5, not 6"}));
  EXPECT_TRUE(refused(flat, Tiled{.shape = {4}}, {"shape has 2 numbers"}));
  EXPECT_TRUE(refused(flat, Tiled{.shape = {257, 4}}, {"1 to 256", "is 257"}));
  EXPECT_TRUE(refused(flat, Tiled{.shape = {2, 3}}, {"16 bytes", "have 12"}));
  EXPECT_TRUE(refused(flat, Tiled{{2, 4}, {9, 1}}, {"1 to 8", "is 9"}));
  EXPECT_TRUE(refused(flat, Tiled{{2, 4}, {1, 2}}, {"axis 1 must be 1"}));
  EXPECT_TRUE(refused(flat, Tiled{.shape = {2, 16}, .swizzle = Swizzle::bytes32}, {"32 bytes", "have 64"}));
  EXPECT_TRUE(refused(flat, Tiled{.shape = {2, 4}, .fill = Fill::nan}, {"NaN", "i32"}));
  EXPECT_TRUE(refused(images, Tiled{.shape = {1, 1, 1, 8}, .interleave = Interleave::bytes32}, {"swizzle of 32"}));
  EXPECT_TRUE(refused(flat, Im2col{4, 4}, {"3 to 5, not 2"}));
  EXPECT_TRUE(refused(images, Im2col{1025, 4}, {"1024 pixels", "1025"}));
  EXPECT_TRUE(refused(images, Im2col{4, 4, {-129, 0}}, {"-128 to 127", "-129"}));
  EXPECT_TRUE(refused(images, Im2col{4, 4, {2, 0}, {-2, 0}}, {"no position on axis 1"}));
  EXPECT_TRUE(refused(images, Im2colWide{.pixels = 4, .channels = 4, .swizzle = Swizzle::none}, {"64 or 128"}));
}

TEST(TensorMaps, AMisuseInAKernelIsFoundWhileTracing) {
  const auto misuse = [](TensorMap<float, Tiled> map, Comptime<int> which) {
    if (*which == 0) map.store(shared<float>(7), {0, 0});
    if (*which == 1) map.store(local<float>(8), {0, 0});
    if (*which == 2) map.store(shared<float>(8), {0});
    if (*which == 3) map.store_min(shared<float>(8), {0, 0});
    if_ (unit_pos() == 0) Barrier(1).arrive();
  };
  const char* const words[] = {"32 bytes", "shared memory", "rank 2", "no store_min", "inside a traced branch"};
  for (int which = 0; which < 5; ++which) {
    EXPECT_TRUE(fails(ErrorKind::kernel, {"tensor_maps.cpp:", words[which]}, [&] {
      device().launch(misuse, one_unit, tensor_map(counting<float>({4, 4}), Tiled{.shape = {2, 4}}), which);
    }));
  }
}

TEST(TensorMaps, AnExpansionListsItsMaps) {
  KernelBuilder builder({});
  builder.array<int>();
  KernelLauncher launcher;
  using Arg = LaunchArg<TensorMap<const float, Tiled>>;
  const auto map =
      Arg::expand(Arg::register_arg(tensor_map(counting<float>({4, 4}), Tiled{{5, 4}, {2, 1}}), launcher), builder);
  set_debug_name(Tiled{}, "nothing");
  EXPECT_EQ(map.tile_shape(0), 3);
  const KernelDefinition definition = KernelIntegrator(builder.finish()).integrate({});
  EXPECT_EQ(definition.tensor_maps, (std::vector<TensorMapInfo>{{Elem::f32, 2, 1}}));

  KernelLauncher plain;
  plain.register_array(filled({1}));
  plain.register_tensor(counting<float>({4, 5}));
  EXPECT_TRUE(
      fails(ErrorKind::argument, {"buffer 2", "16 bytes"}, [&] { device().launch(definition, one_unit, plain); }));
}

}  // namespace
}  // namespace cubelet::suite
