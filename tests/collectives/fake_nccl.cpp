// A fake NCCL for the fake CUDA driver, over MPI. A call reads its input once its own stream has reached it, and its
// result arrives as late as that stream allows. So a wait that is missing on either side gives a wrong result.
#include <dlfcn.h>
#include <mpi.h>

#include <algorithm>
#include <cstring>
#include <cubelet/core/half.hpp>
#include <memory>
#include <vector>

#include "collectives/nccl_api.hpp"

// NOLINTBEGIN(readability-identifier-naming)
namespace cubelet::nccl {

struct Communicator {
  MPI_Comm ranks;
  int rank, size;
};

namespace {

enum Status { success, cuda_error, invalid_argument = 4, invalid_usage };
using Bytes = std::vector<char>;
using std::size_t;

template <class... Arguments>
bool driver(const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(dlopen("libcuda.so.1", RTLD_NOW), name))(arguments...) == 0;
}

/// By nccl.h's numbering. It gives the type's size.
template <class Use>
size_t with_type(int type, Use use) {
  const auto among = [&]<class... T>(T... zeros) {
    int number = 0;
    size_t size = 0;
    ((number++ == type ? (use(zeros), size = sizeof(T)) : 0), ...);
    return size;
  };
  return among(std::int8_t(), std::uint8_t(), int(), unsigned(), std::int64_t(), std::uint64_t(), f16(), float(),
               double(), bf16());
}
size_t size_of(int type) {
  return with_type(type, [](auto) {});
}

/// The driver refuses a stream of another GPU than the current one.
Status reach(void* stream, std::initializer_list<std::pair<const void*, size_t>> memories) {
  constexpr int device_pointer = 3;
  for (const auto& [first, bytes] : memories) {
    void* same = nullptr;
    if (!driver("cuPointerGetAttribute", &same, device_pointer, static_cast<const char*>(first) + bytes - 1))
      return invalid_argument;
  }
  return driver("cuStreamSynchronize", stream) ? success : cuda_error;
}

Status deliver(const Bytes& bytes, void* to, void* stream) {
  using Parcel = std::pair<Bytes, void*>;
  const auto arrive = [](void* data) {
    const std::unique_ptr<Parcel> parcel(static_cast<Parcel*>(data));
    std::ranges::copy(parcel->first, static_cast<char*>(parcel->second));
  };
  return driver("cuLaunchHostFunc", stream, +arrive, std::make_unique<Parcel>(bytes, to).release()) ? success
                                                                                                    : cuda_error;
}

Bytes gathered(const void* own, size_t bytes, const Communicator& group) {
  Bytes all(bytes * group.size);
  MPI_Allgather(own, int(bytes), MPI_BYTE, all.data(), int(bytes), MPI_BYTE, group.ranks);
  return all;
}

/// Of the `count` elements of each rank, `taken` from `first` on.
int reduce(const void* from, void* to, size_t count, size_t first, size_t taken, int type, int op,
           const Communicator& group, void* stream) {
  const size_t each = size_of(type);
  if (each == 0 || op < 0 || op > 3) return invalid_argument;
  if (const Status status = reach(stream, {{from, count * each}, {to, taken * each}})) return status;
  Bytes all = gathered(from, count * each, group);
  with_type(type, [&]<class T>(T) {
    T* const values = reinterpret_cast<T*>(all.data());
    for (size_t i = count; i < count * group.size; ++i) {
      const T a = values[i % count], b = values[i];
      values[i % count] = op == 0 ? T(a + b) : op == 1 ? T(a * b) : (op == 2) == (a > b) ? a : b;
    }
  });
  return deliver({all.data() + first * each, all.data() + (first + taken) * each}, to, stream);
}

struct Transfer {
  void* data;
  size_t bytes;
  int peer;
  bool is_send;
  Communicator* group;
  void* stream;
  Bytes arrived = {};
};
std::vector<Transfer> transfers;
int open_groups = 0;

int run_transfers() {
  if (open_groups > 0) return success;
  std::vector<Transfer> all = std::move(transfers);
  transfers.clear();
  std::vector<MPI_Request> requests;
  for (auto& [data, bytes, peer, is_send, group, stream, arrived] : all) {
    if (peer < 0 || peer >= group->size) return invalid_argument;
    if (const Status status = reach(stream, {{data, bytes}})) return status;
    arrived.resize(is_send ? 0 : bytes);
    is_send ? MPI_Issend(data, int(bytes), MPI_BYTE, peer, 0, group->ranks, &requests.emplace_back())
            : MPI_Irecv(arrived.data(), int(bytes), MPI_BYTE, peer, 0, group->ranks, &requests.emplace_back());
  }
  MPI_Waitall(int(requests.size()), requests.data(), MPI_STATUSES_IGNORE);
  for (const Transfer& done : all) deliver(done.arrived, done.data, done.stream);
  return success;
}

}  // namespace

extern "C" {

// A definition below that differs from Cubelet's declaration does not compile.
#define DECLARE(name, symbol, Result, ...) Result symbol(__VA_ARGS__);
CUBELET_NCCL_FUNCTIONS(DECLARE)

int ncclGetVersion(int* version) { return *version = 22803, success; }
const char* ncclGetErrorString(int status) {
  return status == invalid_usage      ? "invalid usage"
         : status == invalid_argument ? "invalid argument"
                                      : "unhandled cuda error";
}
int ncclGetUniqueId(UniqueId* id) { return std::memset(id, 'i', sizeof *id), success; }

int ncclCommInitRank(Communicator** made, int size, UniqueId id, int rank) {
  Communicator group = {};
  MPI_Comm_dup(MPI_COMM_WORLD, &group.ranks);
  MPI_Comm_rank(group.ranks, &group.rank);
  MPI_Comm_size(group.ranks, &group.size);
  if (size != group.size || rank != group.rank || std::ranges::count(id.bytes, 'i') != sizeof id)
    return invalid_argument;
  void *current = nullptr, *primary = nullptr;
  driver("cuCtxGetCurrent", &current);
  char gpu = 0;
  while (driver("cuDevicePrimaryCtxRetain", &primary, int{gpu}) && primary != current) ++gpu;
  if (primary != current) return cuda_error;
  Bytes gpus = gathered(&gpu, 1, group);
  std::ranges::sort(gpus);
  if (std::ranges::adjacent_find(gpus) != gpus.end()) return invalid_usage;
  return *made = std::make_unique<Communicator>(group).release(), success;
}
int ncclCommDestroy(Communicator* group) { return delete group, success; }

int ncclAllReduce(const void* from, void* to, size_t count, int type, int op, Communicator* group, void* stream) {
  return reduce(from, to, count, 0, count, type, op, *group, stream);
}
int ncclReduceScatter(const void* from, void* to, size_t count, int type, int op, Communicator* group, void* stream) {
  return reduce(from, to, count * group->size, count * group->rank, count, type, op, *group, stream);
}
int ncclAllGather(const void* from, void* to, size_t count, int type, Communicator* group, void* stream) {
  const size_t bytes = count * size_of(type);
  if (const Status status = reach(stream, {{from, bytes}, {to, bytes * group->size}})) return status;
  return deliver(gathered(from, bytes, *group), to, stream);
}
int ncclBroadcast(const void* from, void* to, size_t count, int type, int root, Communicator* group, void* stream) {
  const size_t bytes = count * size_of(type);
  if (const Status status = reach(stream, {{from, bytes}, {to, bytes}})) return status;
  const Bytes all = gathered(from, bytes, *group);
  if (root == group->rank && from == to) return success;
  return deliver({all.data() + root * bytes, all.data() + (root + 1) * bytes}, to, stream);
}

int ncclSend(const void* from, size_t count, int type, int peer, Communicator* group, void* stream) {
  transfers.push_back({const_cast<void*>(from), count * size_of(type), peer, true, group, stream});
  return run_transfers();
}
int ncclRecv(void* to, size_t count, int type, int peer, Communicator* group, void* stream) {
  transfers.push_back({to, count * size_of(type), peer, false, group, stream});
  return run_transfers();
}
int ncclGroupStart() { return ++open_groups, success; }
int ncclGroupEnd() { return --open_groups < 0 ? invalid_usage : run_transfers(); }
}

}  // namespace cubelet::nccl
// NOLINTEND(readability-identifier-naming)
