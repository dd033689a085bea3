// Every rank runs every test. EXPECTED is what should carry the data.
#include <gtest/gtest.h>

#include <cubelet/collectives.hpp>
#include <cubelet/cubelet.hpp>

using namespace cubelet;
using collectives::Combine, collectives::Group;

namespace {

/// Small, so that every type holds their products exactly.
int number(int rank, std::size_t i) { return static_cast<int>((i % 1009 * (rank + 2) + 3 * rank) % 7) - 3; }

/// `value(i)` for each `i` below `count`.
template <class T = int, class Value>
std::vector<T> table(std::size_t count, Value value) {
  std::vector<T> values(count);
  for (std::size_t i = 0; i < count; ++i) values[i] = T(value(i));
  return values;
}

struct Ranks : testing::Test {
  Group group = Group::world();
  Device device = group.device();
  int rank = group.rank(), size = group.size(), next = (rank + 1) % size, previous = (rank + size - 1) % size;

  static std::vector<int> of(int owner, std::size_t count) {
    return table(count, [&](std::size_t i) { return number(owner, i) + 100 * owner; });
  }
  Buffer<int> own(std::size_t count) const { return device.upload(of(rank, count)); }
  std::vector<int> of_all(std::size_t count) const {
    return table(count * size, [&](std::size_t i) { return number(int(i / count), i % count) + 100 * (i / count); });
  }

  template <class T>
  void reduce(Combine combine, std::size_t count) const {
    const auto combined = [&](std::size_t i) {
      T a = T(number(0, i));
      for (int other = 1; other < size; ++other) {
        const T b = T(number(other, i));
        a = combine == Combine::sum                ? T(a + b)
            : combine == Combine::product          ? T(a * b)
            : (combine == Combine::min) == (a < b) ? a
                                                   : b;
      }
      return a;
    };
    const Buffer<T> whole = device.upload(table<T>(count * size, [&](std::size_t i) { return number(rank, i); })),
                    part = device.empty<T>(count);
    group.reduce_scatter(whole, part, combine);
    group.all_reduce(whole, combine);
    const std::vector<T> expected = table<T>(count * size, combined), own_part = part.download();
    EXPECT_TRUE(whole.download() == expected) << detail::elem_of<T>() << " " << int(combine);
    EXPECT_TRUE(std::equal(own_part.begin(), own_part.end(), expected.begin() + rank * count))
        << detail::elem_of<T>() << " " << int(combine);
  }

  void move(std::size_t count) const {
    const Buffer<int> whole = device.empty<int>({size, count}), shared = own(count),
                      received = device.empty<int>(count);
    group.all_gather(own(count), whole);
    group.broadcast(shared, size - 1);
    group.send_receive(own(count), next, received, previous);
    EXPECT_TRUE(whole.download() == of_all(count));
    EXPECT_TRUE(shared.download() == of(size - 1, count));
    EXPECT_TRUE(received.download() == of(previous, count));
  }
};

TEST_F(Ranks, UseTheEngineThatSuitsTheirDevices) { EXPECT_STREQ(group.description().c_str(), std::getenv("EXPECTED")); }

TEST_F(Ranks, CombineEveryTypeInEveryWay) {
  for (const Combine combine : {Combine::sum, Combine::product, Combine::min, Combine::max}) {
    [&]<class... T>(T...) { (reduce<T>(combine, 37), ...); }(f16(), bf16(), 0.0f, 0.0, 0, 0U, std::int64_t(),
                                                             std::uint64_t());
  }
}

TEST_F(Ranks, MoveBuffersOfAnyLength) {
  for (const std::size_t count : {0, 1, 1000}) move(count), reduce<float>(Combine::sum, count);
}

TEST_F(Ranks, CutLargeBuffersIntoPieces) {
  move((1 << 19) + 5);
  reduce<int>(Combine::sum, (1 << 20) + 5);
}

TEST_F(Ranks, ReceiveStructsInTheOrderOfSending) {
  struct Odd {
    char letters[3];
  };
  const Buffer<Odd> first = device.upload(std::vector<Odd>{{"ab"}, {"cd"}}),
                    second = device.upload(std::vector<Odd>{{"ef"}});
  if (rank == 0) group.send(first, 1), group.send(second, 1);
  if (rank != 1) return;
  const Buffer<Odd> room = device.empty<Odd>(3);
  group.receive(room.sliced(0, 1, 3), 0);
  group.receive(room.sliced(0, 0, 1), 0);
  const std::vector<Odd> got = room.download();
  EXPECT_EQ(std::string(got[0].letters) + got[1].letters + got[2].letters, "efabcd");
}

TEST_F(Ranks, TakeViewsWithGapsAndLeaveTheGapsAlone) {
  const Buffer<int> grid = device.upload(std::vector{rank, -1, 10 * rank, -2}, {2, 2}), column = grid.sliced(1, 0, 1);
  const Buffer<int> all = device.empty<int>({2, size});
  group.all_gather(column, all.permuted({1, 0}));
  group.all_reduce(column, Combine::max);
  EXPECT_EQ(all.download(), table(2 * size, [&](int i) { return i < size ? i : 10 * (i - size); }));
  EXPECT_EQ(grid.download(), (std::vector{size - 1, -1, 10 * (size - 1), -2}));
}

TEST_F(Ranks, TakeBuffersThatOverlap) {
  const Buffer<int> ring = own(3000), whole = device.zeros<int>({size, 5}), part = whole.sliced(0, rank, rank + 1);
  group.send_receive(ring, next, ring, previous);
  group.send_receive(ring.sliced(0, 0, 2999), rank, ring.sliced(0, 1, 3000), rank);
  EXPECT_EQ(ring.sliced(0, 1, 3000).download(), of(previous, 2999));
  part.write(of(rank, 5));
  group.all_gather(part, whole);
  EXPECT_EQ(whole.download(), of_all(5));
}

void twice(Array<int> x) {
  if_ (absolute_pos() < x.size()) x[absolute_pos()] *= 2;
}

TEST_F(Ranks, AreOrderedWithLaunchesOnOtherStreams) {
  const Buffer<int> x = device.upload(std::vector<int>(10'000, rank + 1));
  device.create_stream().launch<twice>(cover(x.size()), x);
  group.on(device.create_stream()).all_reduce(x);
  device.launch<twice>(cover(x.size()), x);
  EXPECT_EQ(x.download(), std::vector<int>(x.size(), 2 * size * (size + 1)));
}

TEST_F(Ranks, ReachAnotherDeviceThroughItsStream) {
  const Device other = Device::open("reference");
  const Buffer<int> x = other.upload(std::vector{1, rank});
  group.on(other.stream()).all_reduce(x);
  EXPECT_EQ(x.download(), (std::vector{size, size * (size - 1) / 2}));
}

/// Copies the flag once the host has raised it, or after some seconds.
void await_flag(Array<int> flag, Array<int> seen) {
  for ([[maybe_unused]] Index round : range(INT32_MAX)) {
    if_ (atomic::load(flag[0]) != 0) break_();
  }
  seen[0] = atomic::load(flag[0]);
}

// As in a halo exchange, a launch has read what is to be received before the large one is queued.
TEST_F(Ranks, ExchangeWhileALargeLaunchRuns) {
  ASSERT_EQ(device.name(), "cpu");
  int flag = 0;
  const Buffer<int> raised = device.wrap(&flag, 1), seen = device.empty<int>(1), field = own(1 << 18);
  const Buffer<int> edge = device.empty<int>(field.shape()), halo = device.zeros<int>(field.shape());
  const Stream aside = device.create_stream();
  device.launch<twice>(cover(halo.size()), halo);
  device.launch<twice>(cover(field.size()), field);
  aside.copy(field, edge);
  device.launch<await_flag>(Grid{.cubes = {1}, .units = {1}}, raised, seen);
  group.on(aside).send_receive(edge, next, halo, previous);
  __atomic_store_n(&flag, 1, __ATOMIC_RELAXED);
  EXPECT_EQ(seen.download()[0], 1);
  EXPECT_EQ(halo.download()[1], 2 * of(previous, 2)[1]);
}

TEST_F(Ranks, AreToldOfAWrongArgumentAndGoOn) {
  const auto refuses = [](const std::function<void()>& call, const std::string& words) {
    try {
      call();
      ADD_FAILURE() << "no error for: " << words;
    } catch (const Error& error) {
      const std::string message = error.what();
      EXPECT_TRUE(message.starts_with("group_test.cpp:") && message.find(words) != std::string::npos) << message;
    }
  };
  const Buffer<int> x = own(4);
  refuses([&] { group.broadcast(x, size); }, "there is no rank " + std::to_string(size));
  refuses([&] { group.receive(x, -1); }, "there is no rank -1");
  refuses([&] { group.send(x, rank); }, "would wait for itself");
  refuses([&] { group.all_gather(x, own(5)); }, "parts of shape (4) do not make a whole of shape (5)");
  refuses([&] { group.reduce_scatter(x, x); }, "do not make a whole");
  refuses([&] { group.all_reduce(Device::open("reference").zeros<int>(1)); }, "the buffer is on reference");
  refuses([&] { group.all_reduce(Buffer<int>()); }, "never given memory");
  refuses([&] { device.record([&](Stream& stream) { group.on(stream).all_reduce(x); }); }, "being recorded");
  move(3);
}

}  // namespace
