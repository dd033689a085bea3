// Other libraries' memory and work, on the best device.
#include <array>
#include <cubelet/ops.hpp>

#include "tensors.hpp"

namespace cubelet::test {
namespace {

Buffer<int> take(Producer& producer) { return from_dlpack<int>(Device::best(), producer.versioned()); }

void negate(Tensor<int> x) { x(absolute_pos_y(), absolute_pos_x()) *= -1; }

TEST(FromDlpack, AKernelWritesThroughStridesAndAByteOffset) {
  Producer producer({2, 3}, {1, 8});
  producer.managed.tensor.byte_offset = 5 * sizeof(int);
  const Buffer<int> x = take(producer);
  EXPECT_EQ(x.download(), (Ints{5, 13, 21, 6, 14, 22}));
  Device::best().launch<negate>(Grid{.units = {3, 2}}, x);
  Device::best().sync();
  Ints want = counting(24);
  for (const int i : {5, 13, 21, 6, 14, 22}) want[i] = -i;
  EXPECT_EQ(producer.memory.download(), want);
}

TEST(FromDlpack, StridesMayBeAbsentZeroOrMeaningless) {
  Producer packed(Shape(2, 2)), repeated({2, 2}, {0, 1}), odd({1, 3}, {-7, 1}), scalar(Shape{});
  EXPECT_EQ(from_dlpack<int>(Device::best(), packed.legacy()).download(), counting(4));
  EXPECT_EQ(take(repeated).download(), (Ints{0, 1, 0, 1}));
  EXPECT_TRUE(take(odd).is_contiguous());
  EXPECT_EQ(take(scalar).download(), Ints{0});
  Device::best().sync();
  EXPECT_EQ(packed.deletions, 1);
}

TEST(FromDlpack, TheDeleterRunsOnceAfterTheLastViewAndItsWork) {
  Producer producer(24);
  {
    const Buffer<int> view = take(producer).sliced(0, 2, 4);
    Device::best().launch<dawdle>(one_unit, view, long_while());
    EXPECT_EQ(producer.deletions, 0);
  }
  EXPECT_EQ(producer.deletions, is_gpu() ? 0 : 1);  // A GPU's host does not wait.
  if (is_gpu()) Device::best().sync();
  EXPECT_EQ(producer.deletions, 1);
  EXPECT_EQ(producer.memory.sliced(0, 1, 5).download(), (Ints{1, 3, 4, 4}));
}

TEST(FromDlpack, AnEmptyTensorNeedsNoMemoryAndNoTensorNeedsADeleter) {
  Producer empty(Shape(3, 0)), undeletable(2);
  empty.managed.tensor.data = nullptr;
  EXPECT_EQ(take(empty).shape(), Shape(3, 0));
  EXPECT_EQ(empty.deletions, 1);
  undeletable.managed.deleter = nullptr;
  EXPECT_EQ(take(undeletable).download(), counting(2));
}

TEST(FromDlpack, WhatCannotBeTakenIsAnErrorAndStaysTheCallers) {
  Producer producer({2, 3}, {3, 1});
  const dlpack::Versioned sound = producer.managed;
  dlpack::Tensor& tensor = producer.managed.tensor;
  const auto changed = [&](auto& field, auto value) {
    producer.managed = sound;
    field = value;
    return take(producer);
  };
  EXPECT_ERROR(from_dlpack<float>(Device::best(), producer.versioned()), argument,
               "memory_test.cpp:", "int32, not float32");
  EXPECT_ERROR(from_dlpack<tf32>(Device::best(), producer.versioned()), unsupported, "tf32");
  EXPECT_ERROR(changed(tensor.type.lanes, 4), argument, "int32 in 4 lanes");
  EXPECT_ERROR(changed(producer.managed.major, 2), unsupported, "DLPack 2.0");
  EXPECT_ERROR(changed(tensor.rank, 9), limit, "9 axes");
  EXPECT_ERROR(changed(tensor.shape, nullptr), argument, "no shape");
  EXPECT_ERROR(changed(tensor.data, nullptr), argument, "cannot address");
  EXPECT_ERROR(changed(tensor.byte_offset, 2), argument, "not aligned");
  EXPECT_ERROR(changed(tensor.device, dlpack::Device{dlpack::Place::cuda, 5}), argument, "is on cuda:5");
  EXPECT_ERROR(changed(producer.strides[1], -1), argument, "axis 1", "stride -1");
  EXPECT_ERROR(changed(producer.strides[1], INT64_MAX), argument, "beyond any memory");
  EXPECT_ERROR(changed(producer.shape[0], -2), argument, "negative size");
  EXPECT_ERROR(from_dlpack<int>(Device::best(), static_cast<DLManagedTensor*>(nullptr)), argument, "null");
  Device::best().sync();
  EXPECT_EQ(producer.deletions, 0);
}

TEST(FromDlpack, ReadOnlyMemoryIsReadButNeverWritten) {
  Producer producer(4);
  producer.managed.flags = dlpack::read_only_flag;
  const Device device = Device::best();
  const Stream stream = device.stream();
  const Buffer<int> x = take(producer).sliced(0, 1, 4), y = device.zeros<int>(3);
  device.launch<add_to>(cover(3), y, x);
  EXPECT_EQ(y.download(), counting(3, 1));

  EXPECT_ERROR(device.launch<add_to>(cover(3), x, y), argument, "memory_test.cpp:", "argument 1", "read-only");
  EXPECT_ERROR(x.write({1, 2, 3}), argument, "read-only");
  EXPECT_ERROR(stream.zero(x), argument, "read-only");
  EXPECT_ERROR(stream.copy(y, x), argument, "read-only");
  EXPECT_ERROR(run_external(stream, {.writes = {x}}, [](void*) {}), argument, "read-only");
  EXPECT_ERROR(delete_dlpack(to_dlpack<DLManagedTensor>(x)), argument, "read-only");
  DLManagedTensorVersioned* const lent = to_dlpack(x);
  EXPECT_EQ(inside(lent).flags, dlpack::read_only_flag);
  delete_dlpack(lent);
}

TEST(ToDlpack, ATensorHasTheViewsLayoutAndKeepsItsMemory) {
  const Device device = Device::best();
  const std::int64_t before = device.stats().bytes_in_use;
  Buffer<int> x = device.upload(counting(12), {3, 4});
  device.create_stream().launch<dawdle>(one_unit, x, long_while());
  const int* const first = x.address();
  DLManagedTensor* const lent = to_dlpack<DLManagedTensor>(x.sliced(1, 1, 3).permuted({1, 0}));
  x = {};

  const dlpack::Tensor& tensor = inside(lent).tensor;
  EXPECT_EQ(tensor.data, first + 1);
  EXPECT_EQ(tensor.device.place, own_place());
  EXPECT_EQ(Shape(std::span<const std::int64_t>(tensor.shape, tensor.rank)), Shape(2, 3));
  EXPECT_EQ(Shape(std::span<const std::int64_t>(tensor.strides, tensor.rank)), Shape(1, 4));
  EXPECT_EQ(first[11], 12);  // The shim's memory is the host's too.
  EXPECT_GT(device.stats().bytes_in_use, before);
  delete_dlpack(lent);
  EXPECT_EQ(device.stats().bytes_in_use, before);
}

template <class T>
void expect_type(dlpack::TypeCode code, int bits) {
  DLManagedTensorVersioned* const lent = to_dlpack(Device::best().zeros<T>(3));
  EXPECT_EQ(inside(lent).major, 1U);
  EXPECT_EQ(inside(lent).tensor.type, (dlpack::Type{code, static_cast<std::uint8_t>(bits)}));
  const void* const data = inside(lent).tensor.data;
  EXPECT_EQ(from_dlpack<T>(Device::best(), lent).address(), data);
  Device::best().sync();
}

TEST(ToDlpack, EachKindOfElementGoesThereAndBack) {
  using dlpack::TypeCode;
  expect_type<bool>(TypeCode::boolean, 8);
  expect_type<std::uint16_t>(TypeCode::unsigned_integer, 16);
  expect_type<f16>(TypeCode::ieee_float, 16);
  expect_type<bf16>(TypeCode::bfloat, 16);
  expect_type<e4m3>(TypeCode::e4m3, 8);
  expect_type<Complex<double>>(TypeCode::complex, 128);
}

TEST(Ranges, AnyContiguousRangeIsWrappedInPlace) {
  struct Own {
    int* begin() { return values; }
    int* end() { return values + 2; }
    int values[2] = {1, 2};
  } own;
  const Device device = Device::best();
  if (is_gpu()) {
    EXPECT_ERROR(wrap(device, own), argument, "cannot address");
    return;
  }
  Ints vector = counting(6);
  const std::array<int, 2> constant = {10, 20};
  device.launch<add_to>(cover(2), wrap(device, own), wrap(device, constant));
  device.launch<add_to>(cover(2), wrap(device, std::span(vector).subspan(3, 2)), wrap(device, own.values));
  EXPECT_EQ(vector, (Ints{0, 1, 2, 14, 26, 5}));
  EXPECT_EQ(wrap(device, vector, {2, 3}).permuted({1, 0}).download(), (Ints{0, 14, 1, 26, 2, 5}));

  EXPECT_ERROR(wrap(device, vector, {2, 2}), argument, "holds 4 values, not 6");
  EXPECT_ERROR(wrap(device, constant).write({1, 2}), argument, "read-only");
  wrap(device, std::span<const int>());
  device.upload(counting(2)).write({3, 4});  // Its block, from the pool, was that empty buffer's.
}

TEST(Ranges, TheKernelLibraryTakesReadOnlyInputs) {
  const Device device = Device::open("reference");
  using Floats = std::vector<float>;
  const Floats values = {4, 3, 1, 2};
  const Buffer<float> x = wrap(device, values, {2, 2}), batch = x.reshaped({1, 1, 2, 2});
  EXPECT_EQ(ops::copy(x.permuted({1, 0})).download(), (Floats{4, 1, 3, 2}));
  EXPECT_EQ(ops::matmul(x, x).download(), (Floats{19, 18, 6, 7}));
  EXPECT_EQ(ops::sum(x).download(), Floats{10});
  EXPECT_EQ(ops::inclusive_sum(x).download(), (Floats{4, 7, 1, 3}));
  EXPECT_EQ(ops::sort(x).download(), (Floats{3, 4, 1, 2}));
  EXPECT_EQ(ops::conv(batch, batch, {}).download(), Floats{30});
  EXPECT_EQ(ops::softmax(x).download(), ops::softmax(ops::copy(x)).download());
  EXPECT_EQ(ops::attention(batch, batch, batch).shape(), batch.shape());
  EXPECT_EQ(ops::rfft(x).download()[0].re, 7);
  EXPECT_ERROR(ops::copy(device.zeros<float>({2, 2}), x), argument, "memory_test.cpp:", "read-only");
}

TEST(ExternalWork, OnTheHostItComesAfterOtherStreamsAndIsSeenByLaterKernels) {
  const Device device = Device::best();
  const Buffer<int> x = device.upload(counting(2)), y = device.empty<int>(2);
  device.create_stream().launch<dawdle>(one_unit, x, long_while());
  const Stream stream = device.create_stream();
  run_external(stream, {.reads = {x}, .writes = {y}}, [&](void* native) {
    EXPECT_EQ(native != nullptr, is_gpu());
    EXPECT_EQ(native, native_handle(stream));
    if (is_gpu()) stream.sync();
    for (int i = 0; i < 2; ++i) y.address()[i] = 10 * x.address()[i];
  });
  device.launch<add_to>(cover(2), x, y);
  EXPECT_EQ(x.download(), (Ints{11, 22}));
}

TEST(ExternalWork, MistakesAreErrors) {
  const Device device = Device::best();
  const auto nothing = [](void*) {};
  EXPECT_ERROR(run_external(device.stream(), {.reads = {other_device().zeros<int>(1)}}, nothing), argument, "another");
  EXPECT_ERROR(device.record([&](Stream& stream) { run_external(stream, {}, nothing); }), argument, "recorded");
  EXPECT_ERROR(wrap_stream(other_device(), nullptr), unsupported, "cuda and hip");
}

}  // namespace
}  // namespace cubelet::test
