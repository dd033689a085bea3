// The part of NCCL 2.10 and later that Cubelet calls. A test compares it with nccl.h.
#pragma once

#include <cstddef>

namespace cubelet::nccl {

struct UniqueId {
  char bytes[128];
};
struct Communicator;

// X(our name, the symbol, its result, its parameters…)
#define CUBELET_NCCL_FUNCTIONS(X)                                                                            \
  X(version, ncclGetVersion, int, int*)                                                                      \
  X(error_text, ncclGetErrorString, const char*, int)                                                        \
  X(unique_id, ncclGetUniqueId, int, UniqueId*)                                                              \
  X(join, ncclCommInitRank, int, Communicator**, int, UniqueId, int)                                         \
  X(leave, ncclCommDestroy, int, Communicator*)                                                              \
  X(all_reduce, ncclAllReduce, int, const void*, void*, std::size_t, int, int, Communicator*, void*)         \
  X(all_gather, ncclAllGather, int, const void*, void*, std::size_t, int, Communicator*, void*)              \
  X(reduce_scatter, ncclReduceScatter, int, const void*, void*, std::size_t, int, int, Communicator*, void*) \
  X(broadcast, ncclBroadcast, int, const void*, void*, std::size_t, int, int, Communicator*, void*)          \
  X(send, ncclSend, int, const void*, std::size_t, int, int, Communicator*, void*)                           \
  X(receive, ncclRecv, int, void*, std::size_t, int, int, Communicator*, void*)                              \
  X(start_group, ncclGroupStart, int, void)                                                                  \
  X(end_group, ncclGroupEnd, int, void)

// X(our name, NCCL's, the value)
#define CUBELET_NCCL_TYPES(X) \
  X(u8, ncclUint8, 1)         \
  X(i32, ncclInt32, 2)        \
  X(u32, ncclUint32, 3)       \
  X(i64, ncclInt64, 4)        \
  X(u64, ncclUint64, 5)       \
  X(f16, ncclFloat16, 6)      \
  X(f32, ncclFloat32, 7)      \
  X(f64, ncclFloat64, 8)      \
  X(bf16, ncclBfloat16, 9)
#define CUBELET_NCCL_COMBINES(X) \
  X(sum, ncclSum, 0)             \
  X(product, ncclProd, 1)        \
  X(max, ncclMax, 2)             \
  X(min, ncclMin, 3)

}  // namespace cubelet::nccl
