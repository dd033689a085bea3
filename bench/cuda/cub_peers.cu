// CUB's algorithms, for library.py to call on PyTorch's memory. Each queues its work on the default stream, and gives
// CUDA's status.
#include <cstdint>
#include <cub/cub.cuh>

namespace {

/// `work(room, bytes)` is called twice, as CUB wants. The room is kept, so that no timed call allocates.
template <class Work>
int with_room(Work work) {
  static void* room = nullptr;
  static std::size_t capacity = 0;
  std::size_t bytes = 0;
  if (const cudaError_t status = work(nullptr, bytes)) return status;
  if (bytes > capacity || room == nullptr) {
    cudaFree(room);
    if (const cudaError_t status = cudaMalloc(&room, capacity = bytes + 1)) return status;
  }
  return work(room, bytes);
}

}  // namespace

#define WITH_ROOM(function, ...) \
  with_room([&](void* room, std::size_t& bytes) { return cub::function(room, bytes, __VA_ARGS__); })

extern "C" {

int sum(const float* x, float* out, std::int64_t n) { return WITH_ROOM(DeviceReduce::Sum, x, out, int(n)); }
int amax(const float* x, float* out, std::int64_t n) { return WITH_ROOM(DeviceReduce::Max, x, out, int(n)); }
int cumsum(const float* x, float* out, std::int64_t n) { return WITH_ROOM(DeviceScan::InclusiveSum, x, out, int(n)); }
int sort_integers(const int* x, int* out, std::int64_t n) {
  return WITH_ROOM(DeviceRadixSort::SortKeys, x, out, int(n));
}

int histogram(const float* x, int* counts, std::int64_t n, std::int64_t bins, float low, float high) {
  return WITH_ROOM(DeviceHistogram::HistogramEven, x, counts, int(bins + 1), low, high, int(n));
}
}
