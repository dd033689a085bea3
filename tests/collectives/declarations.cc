// Compiles only if Cubelet's declarations of NCCL agree with nccl.h.
#include <nccl.h>

#include "../vendor_types.hpp"
#include "collectives/nccl_api.hpp"

using cubelet::nccl::Communicator, cubelet::nccl::UniqueId;

CALLED(ncclComm_t, Communicator*)
CALLED(ncclUniqueId, UniqueId)
CALLED(cudaStream_t, void*)
static_assert(sizeof(UniqueId) == sizeof(ncclUniqueId) && alignof(UniqueId) == alignof(ncclUniqueId));
static_assert(ncclSuccess == 0 && NCCL_VERSION(2, 10, 3) == 21003);
static_assert(sizeof(ncclResult_t) == sizeof(int) && sizeof(ncclDataType_t) == sizeof(int) &&
              sizeof(ncclRedOp_t) == sizeof(int));

#define CHECK_FUNCTION(name, symbol, Result, ...) \
  static_assert(std::is_same_v<Ours<decltype(symbol)>::type, Result(__VA_ARGS__)>, #symbol);
CUBELET_NCCL_FUNCTIONS(CHECK_FUNCTION)

#define CHECK_CONSTANT(name, theirs, value) static_assert(theirs == value, #theirs);
CUBELET_NCCL_TYPES(CHECK_CONSTANT)
CUBELET_NCCL_COMBINES(CHECK_CONSTANT)
