// Ways to go through memory that the CPU back end rearranges, at the sizes where that could go wrong.
#include <numeric>

#include "suite.hpp"

namespace cubelet::suite {
namespace {

Grid flat(int cubes, int units) { return {.cubes = {cubes}, .units = {units}}; }
Index units_in_grid() { return cube_count() * cube_dim(); }

void triple(Array<int> x, Index n) {
  for (Index i : range(absolute_pos(), n, units_in_grid())) x[i] = 3 * x[i] + I32(i);
}

TEST(Patterns, AGridStrideLoopTakesEachElementOnce) {
  for (const int n : {-5, 0, 1, 128, 383, 384, 1153, 2000}) {
    const Buffer<int> x = filled({2000}, 2);
    device().launch<triple>(flat(3, 128), x, n);
    EXPECT_TRUE(holds(x, table(2000, [&](int i) { return i < n ? 6 + i : 2; }))) << n;
  }
}

void follow_own(Array<int> x, Index n) {
  for (Index i : range(absolute_pos(), n, units_in_grid())) x[i + units_in_grid()] = x[i] + 1;
}

void name_owner(Array<int> x) {
  for (Index i : range(absolute_pos(), x.size(), units_in_grid())) x[i] = I32(absolute_pos());
}

void fold_own(Array<const int> x, Array<unsigned> out) {
  U32 hash = 1;
  for (Index i : range(absolute_pos(), x.size(), units_in_grid())) hash = hash * 31 + U32(x[i]);
  out[absolute_pos()] = hash;
}

TEST(Patterns, TheRoundsOfAGridStrideLoopStayWithTheirUnitAndInOrder) {
  constexpr int units = 384, n = 5 * units + 70;
  const Buffer<int> x = filled({n + units}, 0);
  device().launch<follow_own>(flat(3, 128), x, n);
  EXPECT_TRUE(holds(x, table(n + units, [](int i) { return i / units; })));
  device().launch<name_owner>(flat(3, 128), x);
  EXPECT_TRUE(holds(x, table(n + units, [](int i) { return i % units; })));

  const std::vector<int> values = scattered(n);
  const Buffer<unsigned> hashes = filled<unsigned>({units});
  device().launch<fold_own>(flat(3, 128), device().upload(values), hashes);
  std::vector<unsigned> want(units, 1);
  for (int i = 0; i < n; ++i) want[i % units] = want[i % units] * 31 + values[i];
  EXPECT_TRUE(holds(hashes, want));
}

void run_down_columns(Array<int> a, Array<int> totals, Index rows, Index n) {
  Index column = absolute_pos();
  if_ (column >= n) return_();
  for (Index row : range(1, rows)) a[row * n + column] += a[(row - 1) * n + column];
  I32 total = 0;
  for (Index row : range(0, rows, 3)) total = total * 2 + a[row * n + column];
  totals[column] = total;
}

TEST(Patterns, AUnitSeesItsOwnEarlierRowsOfAColumn) {
  for (const auto& [rows, n] : {std::pair{19, 300}, {8, 128}, {1, 200}, {26, 5}}) {
    std::vector<int> want = scattered(rows * n), totals(n);
    const Buffer<int> a = device().upload(want), got = filled({n});
    device().launch<run_down_columns>(flat(3, 128), a, got, rows, n);
    for (int i = n; i < rows * n; ++i) want[i] += want[i - n];
    for (int i = 0; i < rows * n; ++i) totals[i % n] = i / n % 3 == 0 ? totals[i % n] * 2 + want[i] : totals[i % n];
    EXPECT_TRUE(holds(a, want, n));
    EXPECT_TRUE(holds(got, totals));
  }
}

void sum_all_rows_but_last(Array<const int> a, Array<int> out, U32 rows, Index n) {
  Index column = absolute_pos();
  I32 sum = 0;
  if_ ((column < n) & (rows > 0)) {
    for (U32 row : range(rows - 1)) sum += a[Index(row) * n + column];
  }
  if_ (a[column] < 0) {
    for (Index row : range(n << 22)) sum += a[row * n + column];
  }
  out[column] = sum;
}

TEST(Patterns, ALoopThatNoUnitReachesTakesNoRounds) {
  const Buffer<int> out = filled({256});
  for (const unsigned rows : {0, 3}) {
    device().launch<sum_all_rows_but_last>(flat(1, 256), filled({3 * 256}, 1), out, rows, 256);
    EXPECT_TRUE(holds(out, std::vector(256, rows == 0 ? 0 : 2)));
  }
}

I32 doubled(I32 x) { return 2 * x; }

void read_slice(Array<const int> x, Array<int> out, I32 half) {
  out[0] = x.slice(0, Index(call<doubled>(half) + call<doubled>(half)))[3];
}

TEST(Patterns, ALoneUnitMayGuardALoadByWhatACallGives) {
  const Buffer<int> out = filled({1});
  device().launch<read_slice>(one_unit, filled({8}, 7), out, 1);
  EXPECT_TRUE(holds(out, std::vector{7}));
}

/// Each unit reads a row, some neighbours from a place that the data names, and a ragged stretch.
void read_own_runs(Array<const int> a, Array<const int> starts, Array<int> out, Index rows, Index n) {
  Index row = absolute_pos();
  if_ (row >= rows) return_();
  I32 along = 0, near = 0;
  for (Index k : range(n)) along += a[row * n + k] * I32(k + 1);
  for (int k = 0; k < 5; ++k) near += a[starts[row] + k] * (k + 1);
  write_row<int>(out, row, {along, near});
}

void sum_ragged(Array<const int> a, Array<const int> starts, Array<int> out, Index rows) {
  Index row = absolute_pos();
  if_ (row >= rows) return_();
  I32 sum = 0;
  for (I32 k : range(starts[row], starts[row + 1])) sum += a[a[k] + 50];
  out[row] = sum;
}

TEST(Patterns, ARaggedLoopThatLeavesItsArrayReadsZeros) {
  const std::vector<int> a = table(60, [](int i) { return i % 5; }), starts = {-2, 3, 58, 63, 61};
  const Buffer<int> sums = filled({4});
  device().launch<sum_ragged>(flat(1, 64), device().upload(a), device().upload(starts), sums, 4);
  EXPECT_TRUE(holds(sums, std::vector{0 + 1 + 2, 3 + 4 + 10 * 10 + 0 + 1 + 2, 3 + 4, 0}));
}

TEST(Patterns, EachUnitMayReadARunOfItsOwn) {
  constexpr int rows = 150;
  const std::vector<int> starts = table(rows + 1, [](int i) { return i * 2 + i % 3 - (i % 3 == 2); });
  for (const int n : {3, 8, 21}) {
    const std::vector<int> a = scattered(rows * n);
    const Buffer<int> out = filled({2 * rows}), sums = filled({rows});
    device().launch<read_own_runs>(flat(2, 128), device().upload(a), device().upload(starts), out, rows, n);
    const auto weighted = [&](int first, int count) {
      const std::vector<int> weights = table(count, [](int k) { return k + 1; });
      return std::inner_product(weights.begin(), weights.end(), a.begin() + first, 0);
    };
    EXPECT_TRUE(holds(
        out, table(2 * rows, [&](int i) { return i % 2 == 0 ? weighted(i / 2 * n, n) : weighted(starts[i / 2], 5); })));

    device().launch<sum_ragged>(flat(2, 128), device().upload(a), device().upload(starts), sums, rows);
    EXPECT_TRUE(holds(sums, table(rows, [&](int row) {
                        return std::accumulate(&a[starts[row]], &a[starts[row + 1]], 0,
                                               [&](int sum, int k) { return sum + a[k + 50]; });
                      })));
  }
}

void look_around(Array<const std::uint8_t> bytes, Array<const int> words, Array<int> out, Index w, Index h) {
  Index x = absolute_pos_x(), y = absolute_pos_y(), i = y * w + x;
  if_ (x >= w || y >= h) return_();
  I32 before = -1, odd = -1;
  if_ (x > 0) before = words[i - 1];
  if_ (words[i] % 2 != 0) odd = I32(bytes[i]);
  write_row<int>(
      out, i, {words[y * w + (x + 1) % w], words[y * w + (x + w - 2) % w], before, odd, words[i / 7], words[i % 11]});
}

TEST(Patterns, NeighboursAreRightAtEveryEdgeOfAnImage) {
  for (const auto& [w, h] : {std::pair{200, 5}, {128, 4}, {17, 3}, {2, 9}}) {
    const std::vector<int> words = table(w * h, [](int i) { return (i * i * 7 + i / 3) % 251; });
    const Buffer<int> out = filled({w * h * 6});
    device().launch<look_around>(Grid{.cubes = {(w + 63) / 64, (h + 1) / 2}, .units = {64, 2}},
                                 device().upload(std::vector<std::uint8_t>(words.begin(), words.end())),
                                 device().upload(words), out, w, h);
    std::vector<int> want;
    for (int i = 0; i < w * h; ++i) {
      const int x = i % w, row = i - x;
      append(want, {words[row + (x + 1) % w], words[row + (x + w - 2) % w], x > 0 ? words[i - 1] : -1,
                    words[i] % 2 != 0 ? words[i] : -1, words[i / 7], words[i % 11]});
    }
    EXPECT_TRUE(holds(out, want, 6)) << w;
  }
}

constexpr int partners[] = {1, 2, 7, 8, 16, 21, 64, 127};

void read_partners(Array<const int> x, Array<int> out) {
  std::vector<I32> values;
  for (const int mask : partners) values.push_back(x[absolute_pos() ^ mask]);
  write_row(out, absolute_pos(), values);
}

TEST(Patterns, AnExclusiveOrOfAPositionFindsItsPartner) {
  const std::vector<int> x = scattered(256, 1000);
  const Buffer<int> out = filled({256 * 8});
  device().launch<read_partners>(flat(2, 128), device().upload(x), out);
  EXPECT_TRUE(holds(out, table(256 * 8, [&](int i) { return x[i / 8 ^ partners[i % 8]]; }), 8));
}

void multiply(Array<const int> a, Array<const int> b, Array<int> out, Index h, Index depth, Index w) {
  Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (x >= w || y >= h) return_();
  for (Index k : range(depth)) {
    I32 term = b[k * w + x];
    if_ (y % 3 == 0) term -= a[k];
    out[y * w + x] += a[y * depth + k] * term;
  }
}

TEST(Patterns, RowsThatShareTheirLoadsKeepTheirOwnSums) {
  for (const auto& [h, depth, w] : {std::array{9, 19, 70}, {8, 0, 64}, {4, 1, 32}}) {
    const std::vector<int> a = scattered(h * depth + 1), b = scattered(depth * w + 1, 20);
    const Buffer<int> out = filled({h * w}, 5);
    device().launch<multiply>(Grid{.cubes = {(w + 31) / 32, (h + 3) / 4}, .units = {32, 4}}, device().upload(a),
                              device().upload(b), out, h, depth, w);
    std::vector<int> want(static_cast<std::size_t>(h) * w, 5);
    for (int i = 0; i < h * w; ++i) {
      for (int k = 0; k < depth; ++k)
        want[i] += a[i / w * depth + k] * (b[k * w + i % w] - (i / w % 3 == 0 ? a[k] : 0));
    }
    EXPECT_TRUE(holds(out, want, w)) << depth;
  }
}

int min(int a, int b) { return std::min(a, b); }
int max(int a, int b) { return std::max(a, b); }

/// Some of these fit in 16 bits with a sign, some only without, and some not at all.
template <class Int>
std::vector<Int> mix_bytes(const Int& a, const Int& b) {
  using std::abs;
  return {min(a + b, Int(255)), (77 * a + 180 * b) >> 8, (a - 127 * b) >> 3, abs(a - 3 * b),
          (300 * a + b) >> 8,   max(a * b, Int(40000)),  (a << 9) ^ b,       min(a * b - 1, Int(40000))};
}

void mix_pairs(Array<const std::uint8_t> in, Array<int> out) {
  write_row(out, absolute_pos(), mix_bytes(I32(in[2 * absolute_pos()]), I32(in[2 * absolute_pos() + 1])));
}

TEST(Patterns, ArithmeticOnBytesKeepsAllTheBitsOfAnInt) {
  const std::vector<std::uint8_t> in =
      table<std::uint8_t>(512, [](int i) { return 17 * (i % 2 == 0 ? i / 32 : i / 2 % 16); });
  const Buffer<int> out = filled({256 * 8});
  device().launch<mix_pairs>(flat(2, 128), device().upload(in), out);
  std::vector<int> want;
  for (std::size_t i = 0; i < in.size(); i += 2) append(want, mix_bytes<int>(in[i], in[i + 1]));
  EXPECT_TRUE(holds(out, want, 8));
}

void take_apart(Array<int> out, Index n, Index w, Index skipped) {
  Index i = absolute_pos() + skipped;
  if_ (absolute_pos() < n)
    write_row<int>(out, absolute_pos(), {I32(i / w), I32(i % w), I32(absolute_pos() / w), I32(absolute_pos() % 100)});
}

TEST(Patterns, AFlatPositionIsTakenApartAtEveryWidth) {
  constexpr int n = 500;
  for (const auto& [w, skipped] : {std::pair{128, 0}, {70, -90}, {16, 3}, {3, 0}, {0, 0}, {-40, 7}}) {
    const Buffer<int> out = filled({n * 4});
    device().launch<take_apart>(flat(4, 128), out, n, w, skipped);
    std::vector<int> want;
    for (int i = 0; i < n; ++i)
      append(want, w == 0 ? std::vector{0, 0, 0, i % 100}
                          : std::vector{(i + skipped) / w, (i + skipped) % w, i / w, i % 100});
    EXPECT_TRUE(holds(out, want, 4)) << w;
  }
}

void take_bits(Array<const int> in, Array<int> out, Index n, Index mask, Index bits, Index skipped) {
  Index i = absolute_pos() + skipped;
  if_ (absolute_pos() < n) {
    Index column = i & (mask - 1), row = i >> bits;
    write_row<int>(out, absolute_pos(), {I32(column), I32(row), in[min(max(column + 1, 0), 99)], in[min(row + 1, 99)]});
  }
}

TEST(Patterns, AFlatPositionIsTakenApartByAnyMaskAndShift) {
  constexpr int n = 500;
  const Buffer<int> in = device().upload(table(100, [](int i) { return 3 * i; }));
  for (const auto& [side, bits, skipped] :
       {std::array{64, 6, 0}, {64, 6, 5}, {4, 2, 0}, {64, 3, 32}, {100, 7, 0}, {128, 37, 0}, {0, 31, 64}}) {
    const Buffer<int> out = filled({n * 4});
    device().launch<take_bits>(flat(4, 128), in, out, n, side, bits, skipped);
    std::vector<int> want;
    for (int i = skipped; i < n + skipped; ++i) {
      const int column = i & (side - 1), row = i >> bits % 32;
      append(want, std::vector{column, row, 3 * std::min(column + 1, 99), 3 * std::min(row + 1, 99)});
    }
    EXPECT_TRUE(holds(out, want, 4)) << side << " " << bits << " " << skipped;
  }
}

void count_keys(Array<const int> keys, Array<int> bins, Array<int> least, Array<float> total) {
  Index i = absolute_pos();
  if_ (i >= keys.size()) return_();
  atomic::add(bins[keys[i]], 1);
  atomic::min(least[i % 3], keys[i]);
  atomic::add(total[0], F32(keys[i] % 8));
}

TEST(Patterns, UpdatesThatNobodyWatchesAllArrive) {
  constexpr int n = 3000, size = 6000;
  const std::vector<int> keys = table(n, [](int i) { return (i * i + 5) % size; });
  const Buffer<int> bins = filled({size}, 2), least = filled({4}, size);
  const Buffer<float> total = filled<float>({1}, 0.5F);
  device().launch<count_keys>(flat(24, 128), device().upload(keys), bins, least, total);
  std::vector<int> counts(size, 2), minima(4, size);
  std::vector<float> sum = {0.5F};
  for (int i = 0; i < n; ++i) {
    ++counts[keys[i]];
    minima[i % 3] = std::min(minima[i % 3], keys[i]);
    sum[0] += static_cast<float>(keys[i] % 8);
  }
  EXPECT_TRUE(holds(bins, counts));
  EXPECT_TRUE(holds(least, minima));
  EXPECT_TRUE(holds(total, sum));
}

void lift(Array<const int> x, Array<int> y) {
  Array<int> s = shared<int>(2 * cube_dim() + 1);
  Index t = unit_pos(), i = absolute_pos();
  if_ (t == 0) s[2 * cube_dim()] = 0;
  s[2 * t] = x[2 * i];
  sync_cube();
  s[2 * t + 1] = x[2 * i + 1] - s[2 * t + 2];
  sync_cube();
  write_row<int>(y, i, {s[t], s[t + cube_dim()]});
}

TEST(Patterns, NeighbouringStoresStayOnTheirSidesOfABarrierInASmallCube) {
  const std::vector<int> x = scattered(64);
  const Buffer<int> y = filled({64});
  device().launch<lift>(flat(4, 8), device().upload(x), y);
  EXPECT_TRUE(holds(y, table(64, [&](int i) {
                      const int k = i % 16 / 2 + i % 2 * 8, at = i / 16 * 16 + k;
                      return k % 2 == 0 || k == 15 ? x[at] : x[at] - x[at + 1];
                    })));
}

void match_start(Array<const std::uint8_t> text, Array<int> out) {
  Index k = 0;
  while_ (k < 6 && text[absolute_pos() + k] != 0) ++k;
  out[absolute_pos()] = I32(k);
}

TEST(Patterns, BytesThatSomeUnitsReadEndWhereTheirArrayDoes) {
  constexpr int n = 100;
  const auto byte = [](int i) { return i % 11 == 7 ? 0 : 1; };
  const Buffer<int> out = filled({128});
  device().launch<match_start>(flat(1, 128), device().upload(table<std::uint8_t>(200, byte)).sliced(0, 0, n), out);
  EXPECT_TRUE(holds(out, table(128, [&](int i) {
                      int k = 0;
                      while (k < 6 && i + k < n && byte(i + k) != 0) ++k;
                      return k;
                    })));
}

struct Box {
  int left, top, right, bottom;
};

void measure_boxes(Array<const Box> boxes, Array<const int> which, Array<int> out) {
  I32 k = which[absolute_pos()];
  if_ (k < 0) return_();
  const Var<Box>& box = boxes[k];
  out[absolute_pos()] =
      (box.field(&Box::right) - box.field(&Box::left)) * (box.field(&Box::bottom) - box.field(&Box::top));
}

TEST(Patterns, SomeUnitsMayReadTheFieldsOfAnOnlyStruct) {
  const Buffer<int> out = filled({128});
  device().launch<measure_boxes>(flat(1, 128), device().upload(std::vector<Box>{{1, 2, 4, 9}}),
                                 device().upload(table(128, [](int i) { return -(i % 3); })), out);
  EXPECT_TRUE(holds(out, table(128, [](int i) { return i % 3 == 0 ? 21 : -1; })));
}

void read_records(Array<const int> fields, Array<const int> which, Array<int> out) {
  Index first = 3 * Index(which[absolute_pos()]);
  write_row<int>(out, absolute_pos(), {fields[first + 2], fields[first], fields[first + 1]});
}

TEST(Patterns, ARecordThatIsPartlyOutsideReadsZerosOnlyThere) {
  const std::vector<int> which = table(128, [](int i) { return i * 5 % 9 - 1; });
  for (const int size : {20, 2}) {
    const Buffer<int> out = filled({128 * 3});
    device().launch<read_records>(flat(1, 128), device().upload(table(size, [](int i) { return i + 1; })),
                                  device().upload(which), out);
    EXPECT_TRUE(holds(out,
                      table(128 * 3,
                            [&](int i) {
                              const int place = 3 * which[i / 3] + (i + 2) % 3;
                              return place >= 0 && place < size ? place + 1 : 0;
                            }),
                      3));
  }
}

void look_up_top_byte(Array<const unsigned> x, Array<int> out) {
  const Array<const int> levels = constants({10, 11, 12, 13});
  out[absolute_pos()] = levels[min(Index(x[absolute_pos()] >> 24), 3)];
}

TEST(Patterns, ASubscriptMayBeAShiftedNumberWithALimit) {
  const Buffer<int> out = filled({128});
  device().launch<look_up_top_byte>(flat(1, 128),
                                    device().upload(table<unsigned>(128, [](int i) { return i % 6U << 24; })), out);
  EXPECT_TRUE(holds(out, table(128, [](int i) { return 10 + std::min(i % 6, 3); })));
}

void sample_pairs(Tensor<const int> image, Array<const int> columns, Array<int> out) {
  Index row = absolute_pos() % 5 - 1, column = Index(columns[absolute_pos()]);
  out[absolute_pos()] = 100 * image(row, column) + image(row, column + 1);
}

TEST(Patterns, EachOfTwoNeighboursInATensorIsCheckedAlone) {
  const std::vector<int> columns = table(128, [](int i) { return i % 7 - 2; });
  const Buffer<int> out = filled({128});
  const Buffer<int> image = device().upload(table(12, [](int i) { return i + 1; })).reshaped({3, 4});
  device().launch<sample_pairs>(flat(1, 128), image, device().upload(columns), out);
  const auto at = [](int row, int column) {
    return row >= 0 && row < 3 && column >= 0 && column < 4 ? 4 * row + column + 1 : 0;
  };
  EXPECT_TRUE(
      holds(out, table(128, [&](int i) { return 100 * at(i % 5 - 1, columns[i]) + at(i % 5 - 1, columns[i] + 1); })));
}

void mirror_and_clamp(Array<const int> in, Array<int> out, Index w, Index radius) {
  Index x = absolute_pos();
  if_ (x >= w) return_();
  I32 sum = in[select(x == 0, x, x - 1)] + 3 * in[select(x < w - 1, x + 1, x)];
  for (Index k : range(-radius, radius + 1)) {
    Index at = x + k;
    if_ (at < 0) at = -at;
    if_ (at >= w) at = 2 * w - 2 - at;
    sum = 2 * sum + in[at];
  }
  out[x] = sum;
}

TEST(Patterns, APositionThatIsChosenByATestIsRightAtBothEnds) {
  for (const int w : {4, 130, 383}) {
    const std::vector<int> in = scattered(w);
    const Buffer<int> out = filled({w});
    device().launch<mirror_and_clamp>(flat(3, 128), device().upload(in), out, w, 3);
    const auto want = [&](int x) {
      int sum = in[std::max(x - 1, 0)] + 3 * in[std::min(x + 1, w - 1)];
      for (int k = -3; k <= 3; ++k) sum = 2 * sum + in[w - 1 - std::abs(w - 1 - std::abs(x + k))];
      return sum;
    };
    EXPECT_TRUE(holds(out, table(w, want))) << w;
  }
}

}  // namespace
}  // namespace cubelet::suite
