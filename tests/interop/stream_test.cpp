// Other libraries' streams. The shim runs queued work as late as it may, so a missing wait gives a wrong result.
#include <dlfcn.h>

#include "tensors.hpp"

namespace cubelet::test {
namespace {

template <class... Arguments>
void call_driver(const char* cuda, const char* hip, Arguments... arguments) {
  const bool is_cuda = own_place() == dlpack::Place::cuda;
  void* const library = dlopen(is_cuda ? "libcuda.so.1" : "libamdhip64.so.7", RTLD_NOW);
  ASSERT_EQ(reinterpret_cast<int (*)(Arguments...)>(dlsym(library, is_cuda ? cuda : hip))(arguments...), 0) << cuda;
}

void queue_fill(void* stream, int* ints, std::size_t count, unsigned char byte) {
  call_driver("cuMemsetD8Async", "hipMemsetD8Async", ints, byte, count * sizeof(int), stream);
}
void queue_copy(void* stream, int* to, int* from, std::size_t count) {
  call_driver("cuMemcpyDtoDAsync_v2", "hipMemcpyDtoDAsync", to, from, count * sizeof(int), stream);
}
void wait_for(void* stream) { call_driver("cuStreamSynchronize", "hipStreamSynchronize", stream); }
void destroy(void* stream) { call_driver("cuStreamDestroy_v2", "hipStreamDestroy", stream); }

void* new_stream() {
  Device::best().sync();  // That makes the context current.
  void* stream = nullptr;
  call_driver("cuStreamCreate", "hipStreamCreateWithFlags", &stream, 1U);
  return stream;
}

class ForeignStreams : public testing::Test {
 protected:
  const Device device = Device::best();
  const Buffer<int> x = device.zeros<int>(2), y = device.zeros<int>(2);
  void* const foreign = new_stream();
};

TEST_F(ForeignStreams, KernelsRunBetweenTheOwnersWorkAlsoOnTheDefaultStream) {
  for (void* native : {foreign, static_cast<void*>(nullptr)}) {
    const Stream stream = wrap_stream(device, native);
    EXPECT_EQ(native_handle(stream), native);
    y.address()[1] = 0;
    queue_fill(native, x.address(), 2, 0xff);
    stream.launch<step>(cover(2), x, 3, 1);
    queue_copy(native, y.address(), x.address(), 2);
    EXPECT_EQ(y.address()[1], 0);  // Nothing has waited.
    wait_for(native);
    EXPECT_EQ(y.address()[1], -2);
  }
}

TEST_F(ForeignStreams, BuffersOrderThemAgainstOtherStreams) {
  device.launch<step>(cover(2), x, 1, 5);
  const Stream stream = wrap_stream(device, foreign);
  stream.launch<step>(cover(2), x, 2, 0);
  device.launch<step>(cover(2), x, 1, 1);
  EXPECT_EQ(x.download(), (Ints{11, 11}));
}

TEST_F(ForeignStreams, OneMayBeDestroyedOnceItsLastCopyIsGone) {
  wrap_stream(device, foreign).launch<step>(cover(2), x, 1, 7);
  EXPECT_EQ(x.address()[0], 0);  // Dropping it does not wait.
  destroy(foreign);
  device.launch<add_to>(cover(2), y, x);
  EXPECT_EQ(y.download(), (Ints{7, 7}));
  EXPECT_EQ(x.download(), (Ints{7, 7}));
  device.sync();
}

TEST_F(ForeignStreams, WrappingOneAgainAndAgainKeepsTheOrderAndMakesNoMoreStreams) {
  const detail::StreamState* const first = &wrap_stream(device, foreign).stream_state();
  for (int digit = 1; digit <= 4; ++digit) {
    const Stream stream = wrap_stream(device, foreign);
    EXPECT_EQ(&stream.stream_state(), first);
    stream.launch<step>(cover(2), x, 10, digit);
  }
  EXPECT_EQ(x.download(), (Ints{1234, 1234}));
  EXPECT_NE(native_handle(device.create_stream()), foreign);
}

TEST_F(ForeignStreams, AFailedAssertionIsThrownByTheirWait) {
  const Stream stream = wrap_stream(device, foreign);
  stream.launch<require_positive>(one_unit, x);
  EXPECT_ERROR(stream.sync(), check, "x[0] is 0");
}

TEST_F(ForeignStreams, OneOfAnotherGpuIsRefused) {
  const Device other = Device::open(device.name().substr(0, device.name().size() - 1) + "1");
  EXPECT_ERROR(wrap_stream(other, foreign), argument, "stream_test.cpp:", "another GPU's");
  EXPECT_EQ(other.upload(counting(2)).download(), counting(2));
  other.sync();
}

TEST_F(ForeignStreams, ExternalWorkIsOrderedByItsBuffersWithoutAWait) {
  device.launch<step>(cover(2), x, 1, 4);
  run_external(device.create_stream(), {.reads = {x}, .writes = {y}},
               [&](void* native) { queue_copy(native, y.address(), x.address(), 2); });
  device.launch<step>(cover(2), x, 0, 100);
  device.launch<step>(cover(2), y, 2, 0);
  EXPECT_EQ(x.address()[0], 0);
  EXPECT_EQ(y.download(), (Ints{8, 8}));
}

TEST_F(ForeignStreams, ATensorThatIsReadyOnOneIsWaitedForOnAnother) {
  Producer producer(2);
  queue_fill(foreign, producer.memory.address(), 2, 0xff);
  device.launch<add_to>(cover(2), x, from_dlpack<int>(wrap_stream(device, foreign), producer.versioned()));
  EXPECT_EQ(producer.deletions, 0);
  EXPECT_EQ(x.download(), (Ints{-1, -1}));
}

TEST_F(ForeignStreams, AConsumersStreamWaitsForATensorAndItsMemoryForTheConsumer) {
  Buffer<int> made = device.zeros<int>(1000);
  int* const address = made.address();
  device.launch<step>(cover(2), made, 1, 9);
  DLManagedTensorVersioned* const lent = to_dlpack(std::exchange(made, {}), wrap_stream(device, foreign));
  EXPECT_NE(address[0], 9);
  queue_copy(foreign, y.address(), address, 2);
  delete_dlpack(lent);

  const Buffer<int> reused = device.zeros<int>(1000);
  ASSERT_EQ(reused.address(), address);
  device.stream().sync();
  wait_for(foreign);
  EXPECT_EQ(y.address()[1], 9);
}

}  // namespace
}  // namespace cubelet::test
