#include "common.hpp"

namespace cubelet::test {
namespace {

TEST(Graphs, AReplayRunsWithTheScalarsOfItsTime) {
  const Device device = Device::best();
  const Buffer<int> x = device.upload(Ints{1});
  const Graph graph = device.record([&](Stream& stream) {
    stream.launch<step>(cover(0), x, 9, 9);
    stream.launch<dawdle>(one_unit, x, long_while());
    stream.launch<step>(cover(1), x, 2, 0);
  });
  EXPECT_EQ(graph.size(), 3);
  EXPECT_EQ(x.download(), Ints{1});
  graph.replay();
  graph.set_scalar(2, 1, 100);
  graph.replay(device.create_stream());
  graph.set_scalar(2, 0, -1);
  graph.replay();
  EXPECT_EQ(x.download(), Ints{-(((1 + 1) * 2 + 1) * 2 + 100 + 1) + 100});

  EXPECT_ERROR(graph.set_scalar(3, 0, 1), argument, "3 launches");
  EXPECT_ERROR(graph.set_scalar(2, 2, 1), argument, "2 scalars");
  EXPECT_ERROR(graph.set_scalar(2, 0, 0.5), argument, "0.5");
  EXPECT_ERROR(graph.replay(other_device().stream()), argument, "another device");
}

TEST(Graphs, ANewIndexMustFitTheRecordedAddressType) {
  const Device device = Device::best();
  const Buffer<int> x = device.zeros<int>(1);
  const Graph graph = device.record(
      [&](Stream& stream) { stream.launch([](Array<int> out, Index i) { out[0] = I32(i); }, one_unit, x, 1); });
  EXPECT_ERROR(graph.set_scalar(0, 0, 1LL << 31), argument, "2147483648");
  graph.set_scalar(0, 0, -5);
  graph.replay();
  EXPECT_EQ(x.download(), Ints{-5});
}

TEST(Graphs, ACopyHasNoScalarsToSet) {
  const Buffer<int> x = Device::best().zeros<int>(4), y = Device::best().zeros<int>(4);
  const Graph graph = Device::best().record([&](Stream& stream) { stream.copy(x, y); });
  EXPECT_ERROR(graph.set_scalar(0, 0, 5), argument, "launch 0", "is a copy");
}

TEST(Graphs, OneHoldsCopiesTemporariesOtherGraphsAndIndirectGrids) {
  const Device device = Device::best();
  const Buffer<int> x = device.upload(Ints{1, 2, 3, 4});
  const Buffer<std::uint32_t> counts = device.upload(std::vector<std::uint32_t>{1, 1, 1});
  const Graph inner = device.record([&](Stream& stream) { stream.launch<step>(IndirectGrid{counts}, x, 10, 0); });
  const Graph outer = device.record([&](Stream& stream) {
    const Buffer<int> temporary = device.empty<int>(4);
    stream.copy(x, temporary);
    stream.zero(temporary.sliced(0, 2, 3));
    stream.write(temporary.sliced(0, 3, 4), {100});
    stream.launch<add_to>(cover(4), x, temporary);
    inner.replay(stream);
  });
  const Buffer<int> bystander = device.upload(Ints(4, 7));
  outer.replay();
  counts.write({2, 1, 1});
  outer.replay();
  EXPECT_EQ(x.download(), (Ints{400, 80, 3, 204}));
  EXPECT_EQ(bystander.download(), Ints(4, 7));
}

TEST(Graphs, OneMayNotWriteABufferThatWasFilledWhileItWasRecorded) {
  const Device device = Device::best();
  const auto counts_up = [&](Stream& stream) { stream.launch<step>(one_unit, device.zeros<int>(1), 1, 1); };
  const std::string where = "graph_test.cpp:" + std::to_string(__LINE__ - 1) + ":";
  EXPECT_ERROR(device.record(counts_up), argument, where, "\"step\" writes", "stream.zero");
  const auto uploads = [&](Stream& stream) { stream.launch<step>(one_unit, device.upload(Ints{1}), 1, 1); };
  const std::string upload_line = "graph_test.cpp:" + std::to_string(__LINE__ - 1) + ":";
  EXPECT_ERROR(device.record(uploads), argument, upload_line, "stream.write");
  device.compile(counts_up);
  const auto only_reads = [](Array<int> from, Array<int> to) { to[0] = from[0]; };
  const Buffer<int> copy = device.zeros<int>(1);
  device.record([&](Stream& stream) { stream.launch(only_reads, one_unit, device.upload(Ints{5}), copy); }).replay();
  EXPECT_EQ(copy.download(), Ints{5});

  const Buffer<int> total = device.zeros<int>(1);
  const Graph graph = device.record([&](Stream& stream) {
    device.zeros<int>(1);  // Its block is the next one's.
    const Buffer<int> term = device.empty<int>(1);
    stream.zero(term);
    stream.launch<add_to>(one_unit, term, device.upload(Ints{3}));
    stream.launch<add_to>(one_unit, total, term);
  });
  graph.replay();
  graph.replay();
  EXPECT_EQ(total.download(), Ints{6});
}

TEST(Graphs, ARecordingStreamCannotWaitOrOutliveItsRecording) {
  const Device device = Device::best();
  EXPECT_ERROR(device.record([](Stream& stream) { stream.sync(); }), argument, "graph_test.cpp:", "recorded");
  Stream kept = device.stream();
  device.record([&](Stream& stream) { kept = stream; }).replay();
  EXPECT_ERROR(kept.launch<step>(one_unit, device.zeros<int>(1), 1, 1), argument, "has ended");
}

}  // namespace
}  // namespace cubelet::test
