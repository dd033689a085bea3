#include <thread>

#include "common.hpp"

namespace cubelet::test {
namespace {

using Tuned = Tunable<Buffer<int>>;

/// No earlier run's cache knows it.
std::string fresh_name() {
  return "tuned " + std::to_string(std::chrono::steady_clock::now().time_since_epoch().count());
}

void quick(Stream& stream, const Buffer<int>& x) { stream.launch<step>(cover(x.size()), x, 1, 1); }

// Thousands of times the work, so that no load on the machine can change the ranking.
void slow(Stream& stream, const Buffer<int>& x) { stream.launch<dawdle>(one_unit, x, 4 * long_while()); }

std::int64_t tunings() { return Device::best().stats().tunings; }

TEST(Tuning, TheQuickestWinsAndAHopelessOneIsDroppedEarly) {
  const Device device = Device::best();
  Tuned tuned(fresh_name(), {.seconds = 1000});
  tuned.add("quick", quick);
  tuned.add("slow", slow);
  const Buffer<int> x = device.upload(counting(8));
  EXPECT_EQ(tuned.choice(device, x), "quick");
  EXPECT_EQ(x.download(), counting(8));

  Tuned with_many(fresh_name(), {.seconds = 1000});
  with_many.add("quick", quick);
  with_many.add("slow", [](Stream& stream, const Buffer<int>& y) {
    for (int i = 0; i < 100; ++i) stream.launch<dawdle>(one_unit, y, long_while() / 25);
  });
  const std::int64_t before = device.stats().launches;
  with_many.run(device, x);
  EXPECT_LT(device.stats().launches - before, 300);
  EXPECT_EQ(x.download(), counting(8, 1));
}

TEST(Tuning, AFailureInARecordingSaysThatTheEarlierLaunchesHaveNotRun) {
  const Device device = Device::best();
  Tuned tuned(fresh_name());
  tuned.add("demanding", [](Stream& stream, const Buffer<int>& y) { stream.launch<require_positive>(one_unit, y); });
  const Buffer<int> x = device.zeros<int>(1);
  const auto work = [&](Stream& stream) {
    quick(stream, x);
    tuned.run(stream, x);
  };
  EXPECT_ERROR(device.record(work), check, "x[0] is 0", "have not run", "before you record");
  Stream stream = device.stream();
  work(stream);
  device.record(work).replay();
  EXPECT_EQ(x.download(), Ints{2});
}

TEST(Tuning, BuffersThatAreHiddenOrOverlapAreChangedOnce) {
  struct Pair {
    Buffer<int> left, right;
  };
  const Device device = Device::best();
  const Buffer<int> x = device.upload(counting(8)), captured = device.zeros<int>(1);
  Tunable<Pair> tuned(fresh_name());
  tuned.add_grid("cubes", {{"units", {1, 4}}, {"unused", {0, 1, 2}}},
                 [&](Stream& stream, const TuneParameters& parameters, const Pair& pair) {
                   const Grid grid{.cubes = {4 / parameters["units"]}, .units = {parameters["units"]}};
                   stream.launch<step>(grid, pair.left, 2, 0);
                   stream.launch<step>(grid, pair.right, 1, 100);
                   stream.launch<step>(one_unit, captured, 1, 1);
                 });
  const Pair pair{x.sliced(0, 1, 5), x.sliced(0, 3, 7)};
  tuned.run(device.create_stream(), pair);
  EXPECT_EQ(x.download(), (Ints{0, 2, 4, 106, 108, 105, 106, 7}));
  EXPECT_EQ(captured.download(), Ints{1});
  EXPECT_TRUE(tuned.choice(device, pair).starts_with("cubes units="));
}

TEST(Tuning, EachRunStartsFromTheCallersData) {
  const Device device = Device::best();
  Tuned tuned(fresh_name());
  tuned.add("only once", [](Stream& stream, const Buffer<int>& x) {
    stream.launch<require_positive>(one_unit, x);
    stream.zero(x);
  });
  const Buffer<int> x = device.upload(Ints{0, 5}).sliced(0, 1, 2);
  tuned.run(device, x);
  EXPECT_EQ(x.download(), Ints{0});
}

TEST(Tuning, IfAllFailTheErrorListsEveryReason) {
  const Device device = Device::best();
  Tuned tuned(fresh_name());
  const Buffer<int> x = device.zeros<int>(1);
  EXPECT_ERROR(tuned.run(device, x), argument, "None was added");
  tuned.add("wide", [](Stream& stream, const Buffer<int>& y) { stream.launch<step>(Grid{.units = {5000}}, y, 1, 1); });
  tuned.add("asserts", [](Stream& stream, const Buffer<int>& y) { stream.launch<require_positive>(one_unit, y); });
  tuned.add("throws", [](Stream&, const Buffer<int>&) { throw std::runtime_error("not today"); });
  EXPECT_ERROR(tuned.run(device, x), argument, "tune_test.cpp:", "\"wide\"", "5000", "\"asserts\"", "x[0] is 0",
               "not today");
  EXPECT_ERROR(tuned.add("wide", quick), argument, "already");
  device.sync();
}

TEST(Tuning, AnEarlierFailureOfTheCallersIsNotSwallowed) {
  const Device device = Device::best();
  Tuned tuned(fresh_name());
  tuned.add("quick", quick);
  const Buffer<int> x = device.zeros<int>(1);
  device.launch<require_positive>(one_unit, x);
  tuned.run(device, x);
  EXPECT_ERROR(device.sync(), check, "x[0] is 0");
}

TEST(Tuning, TheDefaultKeyHoldsSizeClassesAndDivisibility) {
  const Device device = Device::best();
  Tuned tuned(fresh_name());
  tuned.add("quick", quick);
  const auto is_tuned_for = [&](int size) {
    const std::int64_t before = tunings();
    tuned.run(device, device.zeros<int>(size));
    return tunings() > before;
  };
  EXPECT_TRUE(is_tuned_for(256));
  EXPECT_FALSE(is_tuned_for(144));
  EXPECT_TRUE(is_tuned_for(255));
  EXPECT_FALSE(is_tuned_for(129));
  EXPECT_TRUE(is_tuned_for(272));
  tuned.set_key([](const Buffer<int>& x) { return x.size() < 1000 ? "small" : "large"; });
  EXPECT_TRUE(is_tuned_for(3));
  EXPECT_FALSE(is_tuned_for(256));
}

TEST(Tuning, AWinnerThatCannotRunANewShapeIsNeverUsedForIt) {
  const Device device = Device::best();
  Tuned tuned(fresh_name(), {.seconds = 1000});
  tuned.set_key([](const Buffer<int>&) { return "any"; });
  tuned.add("by fours", [](Stream& stream, const Buffer<int>& x) {
    quick(stream, x);
    x.vectorized(4);  // Throws after a launch, which must then not run.
  });
  tuned.add("by twos", [](Stream& stream, const Buffer<int>& x) {
    slow(stream, x);
    x.vectorized(2);
  });
  tuned.add("by threes", [](Stream& stream, const Buffer<int>& x) {
    quick(stream, x);
    x.vectorized(3);
  });
  const std::int64_t before = tunings();
  for (const auto& [size, winner] : {std::pair(8, "by fours"), {10, "by twos"}, {9, "by threes"}, {8, "by fours"}}) {
    const Buffer<int> x = device.zeros<int>(size);
    tuned.run(device, x);
    EXPECT_EQ(x.download(), Ints(size, 1));
    EXPECT_EQ(tuned.choice(device, x), winner);
  }
  EXPECT_EQ(tunings() - before, 2);
  EXPECT_ERROR(tuned.run(device, device.zeros<int>(7)), argument, "by fours", "by twos", "by threes");
}

TEST(Tuning, AWinnerIsAskedAgainForAnotherFloatOrAlignment) {
  const Device device = Device::best();
  Tunable<Buffer<int>, float> tuned(fresh_name(), {.seconds = 1000});
  tuned.add("choosy", [](Stream& stream, const Buffer<int>& x, float factor) {
    if (factor != 1 || reinterpret_cast<std::uintptr_t>(x.address()) % 16 != 0)
      throw std::invalid_argument("not those");
    quick(stream, x);
  });
  tuned.add("any", [](Stream& stream, const Buffer<int>& x, float /*factor*/) { slow(stream, x); });
  const Buffer<int> x = device.zeros<int>(9);
  EXPECT_EQ(tuned.choice(device, x.sliced(0, 0, 8), 1), "choosy");
  EXPECT_EQ(tuned.choice(device, x.sliced(0, 0, 8), 2), "any");
  EXPECT_EQ(tuned.choice(device, x.sliced(0, 1, 9), 1), "any");
}

TEST(Tuning, WithNoTimeTheFirstThatWorksIsTaken) {
  const Device device = Device::best();
  Tuned tuned(fresh_name(), {.seconds = 0});
  tuned.add("throws", [](Stream&, const Buffer<int>&) { throw std::runtime_error("no"); });
  tuned.add("slow", slow);
  tuned.add("quick", quick);
  EXPECT_EQ(tuned.choice(device, device.zeros<int>(1)), "slow");
}

TEST(Tuning, WithNoRoomForScratchCopiesACandidateStillRuns) {
  const Device device = Device::best();
  Tuned tuned(fresh_name());
  tuned.add("quick", quick);
  const Buffer<int> x = device.zeros<int>(1000);
  device.set_memory_limit(device.stats().bytes_in_use);
  EXPECT_NO_THROW(tuned.run(device, x));
  device.set_memory_limit(0);
  EXPECT_EQ(x.download(), Ints(1000, 1));
}

TEST(Tuning, ResultsAreComparedOnRequest) {
  const Device device = Device::best();
  const auto tune_with = [&](std::optional<float> other) {
    const auto store = [](Array<float> out, F32 value) { out[1] = value; };
    Tunable<Buffer<float>> tuned(fresh_name(), {.seconds = 1000, .compare = true, .tolerance = 1e-3});
    tuned.add("exact", [&](Stream& stream, const Buffer<float>& x) { stream.launch(store, one_unit, x, 1.0F); });
    tuned.add("rough", [&](Stream& stream, const Buffer<float>& x) {
      if (other) stream.launch(store, one_unit, x, *other);
    });
    tuned.run(device, device.zeros<float>(2));
  };
  tune_with(1.001F);
  EXPECT_ERROR(tune_with(1.5F), check, "\"exact\"", "\"rough\"", "element 1", "1.5");
  EXPECT_ERROR(tune_with(std::numeric_limits<float>::quiet_NaN()), check, "disagree");
  EXPECT_ERROR(tune_with(std::numeric_limits<float>::infinity()), check, "disagree");
  EXPECT_ERROR(tune_with(std::nullopt), check, "disagree");
}

TEST(Tuning, ThreadsThatShareOneTuneItOnce) {
  const Device device = Device::best();
  Tuned tuned(fresh_name());
  tuned.add("quick", quick);
  const Buffer<int> x = device.zeros<int>(16);
  const std::int64_t before = tunings();
  {
    std::vector<std::jthread> threads(4);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int i = 0; i < 50; ++i) tuned.run(device, x);
      });
    }
  }
  EXPECT_EQ(tunings() - before, 1);
  EXPECT_EQ(x.download(), Ints(16, 200));
}

}  // namespace
}  // namespace cubelet::test
