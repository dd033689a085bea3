#include "host.hpp"

namespace cubelet::suite {
namespace {

F32 mix(F32 a, Var<std::int8_t> b, Bool keeps) { return select(keeps, a + 10 * F32(b), -1); }
F32 difference(const F32& a, const F32& b) { return a - b; }

TEST(Map, BroadcastsInputsOfSeveralTypes) {
  for (const std::int64_t length : {40, 5}) {
    const Buffer<float> a = whole({3, 1, length});
    const Buffer<std::int8_t> b = whole<std::int8_t>({7, 1});
    const Buffer<bool> keeps = whole<bool>({length}, 1);
    const Host x = a, y = b, z = keeps;
    EXPECT_TRUE(is_near(ops::map<mix>(a, b, keeps),
                        Host({3, 7, length}, [&](const Shape& at) { return z[at] != 0 ? x[at] + 10 * y[at] : -1; })));
  }
}

TEST(Map, TakesATransposeBesideAPlainInput) {
  const Buffer<float> a = whole({45, 2, 37}).permuted({2, 1, 0}), b = whole({37, 2, 45});
  const Host x = a, y = b;
  EXPECT_TRUE(is_near(ops::map<difference>(a, b), Host(x.shape, [&](const Shape& at) { return x[at] - y[at]; })));
}

TEST(Map, TakesSeveralBlocksOfRowsAndOfTransposes) {
  const auto subtracts = [](const Buffer<float>& a, const Buffer<float>& b) {
    const Host x = a, y = b;
    return is_near(ops::map<difference>(a, b), Host(x.shape, [&](const Shape& at) { return x[at] - y[at]; }));
  };
  EXPECT_TRUE(subtracts(whole({2, 8203}), whole({2, 1})));
  EXPECT_TRUE(subtracts(whole({2801, 3}), whole({3})));
  EXPECT_TRUE(subtracts(whole({67, 231}).permuted({1, 0}), whole({67, 231}).permuted({1, 0})));
}

TEST(Map, WorksInPlaceAndOnOverlappingBuffers) {
  const Buffer<float> row = whole({1001});
  const Host before = row;
  ops::map<difference>(row.sliced(0, 0, 1000), row.sliced(0, 1, 1001), row.sliced(0, 1, 1001));
  EXPECT_TRUE(is_near(
      row, Host(1001, [&](const Shape& at) { return at[0] == 0 ? before[0] : before[at[0] - 1] - before[at]; })));
  ops::map<difference>(row, row, row);
  EXPECT_TRUE(is_near(row, Host(1001, [](const Shape& /*at*/) { return 0; })));
}

TEST(Map, TakesScalarsAndEmptyBuffers) {
  EXPECT_TRUE(is_near(ops::map<difference>(upload({}, {5}), upload({}, {2})), upload({}, {3})));
  EXPECT_EQ(ops::map<difference>(whole({0, 3}), whole({3})).shape(), Shape(0, 3));
}

TEST(Copy, GivesAPermutedTensorExactly) {
  const Buffer<std::int16_t> x = whole<std::int16_t>({27, 31, 31}, 30000).permuted({2, 0, 1});
  const Buffer<std::int16_t> copy = ops::copy(x);
  EXPECT_TRUE(copy.is_contiguous());
  EXPECT_TRUE(is_near(copy, x));
}

TEST(Copy, ConvertsAndBroadcastsIntoASlice) {
  const Buffer<std::uint8_t> out = filled<std::uint8_t>({2, 6}, 9);
  ops::convert<std::uint8_t>(upload({4}, {-3, 1.9, 300, 7}), out.sliced(1, 1, 5));
  EXPECT_TRUE(holds(out, std::vector{9, 0, 1, 255, 7, 9, 9, 0, 1, 255, 7, 9}, 6));
  EXPECT_TRUE(is_near(ops::convert<f16>(upload({8}, {1, 2049, 2051, 0, 0, 0, 0, -1})),
                      upload({8}, {1, 2048, 2052, 0, 0, 0, 0, -1})));
}

TEST(Calls, QueueOnAStreamAndIntoAGraph) {
  const Buffer<float> x = upload({3}, {1, 2, 3}), total = filled<float>({});
  const Graph graph =
      device().record([&](Stream& stream) { ops::sum(ops::map<difference>(x, total, stream), {}, {stream, total}); });
  EXPECT_TRUE(holds(total, std::vector{-1}));
  graph.replay();
  EXPECT_TRUE(holds(total, std::vector{9}));
  graph.replay();
  EXPECT_TRUE(holds(total, std::vector{-21}));
}

TEST(Calls, NameTheOperationTheShapesAndTheLine) {
  const Buffer<float> x = whole({2, 3});
  const auto refused = [](const std::vector<std::string>& words, const std::function<void()>& action) {
    return fails(ErrorKind::argument, words, action);
  };
  EXPECT_TRUE(refused({line(0), "ops::map", "(2, 3) and (2)"}, [&] { ops::map<difference>(x, whole({2})); }));
  EXPECT_TRUE(refused({line(0), "ops::sum", "(3)", "has (2)"}, [&] { ops::sum(x, 0, whole({2})); }));
  EXPECT_TRUE(refused({"ops::copy", "coincide"}, [&] { ops::copy(x, x.strided({2, 3}, {1, 1})); }));
  EXPECT_TRUE(refused({"ops::softmax", "never given memory"}, [&] { ops::softmax(Buffer<float>()); }));
  const Device other = Device::open("reference", {.plane_dim = 2});
  EXPECT_TRUE(refused({"ops::copy", "reference"}, [&] { ops::copy(x, other.empty<float>({2, 3})); }));
}

}  // namespace
}  // namespace cubelet::suite
