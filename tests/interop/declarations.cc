// Compiles only if src/runtime/dlpack.hpp and <cubelet/interop.hpp> agree with dlpack.h.
#include <ATen/dlpack.h>

#include <cstddef>
#include <cubelet/interop.hpp>

#include "runtime/dlpack.hpp"

namespace cubelet::dlpack {

#define SAME_FIELD(Ours, ours, Theirs, theirs)                                                        \
  static_assert(sizeof(Ours) == sizeof(Theirs) && offsetof(Ours, ours) == offsetof(Theirs, theirs) && \
                sizeof(Ours{}.ours) == sizeof(Theirs{}.theirs))
#define SAME_NUMBER(ours, theirs) static_assert(static_cast<long>(ours) == static_cast<long>(theirs))

SAME_FIELD(Tensor, data, DLTensor, data);
SAME_FIELD(Tensor, device.place, DLTensor, device.device_type);
SAME_FIELD(Tensor, device.index, DLTensor, device.device_id);
SAME_FIELD(Tensor, rank, DLTensor, ndim);
SAME_FIELD(Tensor, type.code, DLTensor, dtype.code);
SAME_FIELD(Tensor, type.bits, DLTensor, dtype.bits);
SAME_FIELD(Tensor, type.lanes, DLTensor, dtype.lanes);
SAME_FIELD(Tensor, shape, DLTensor, shape);
SAME_FIELD(Tensor, strides, DLTensor, strides);
SAME_FIELD(Tensor, byte_offset, DLTensor, byte_offset);
SAME_FIELD(Legacy, tensor, DLManagedTensor, dl_tensor);
SAME_FIELD(Legacy, owner, DLManagedTensor, manager_ctx);
SAME_FIELD(Legacy, deleter, DLManagedTensor, deleter);
SAME_FIELD(Versioned, major, DLManagedTensorVersioned, version.major);
SAME_FIELD(Versioned, minor, DLManagedTensorVersioned, version.minor);
SAME_FIELD(Versioned, owner, DLManagedTensorVersioned, manager_ctx);
SAME_FIELD(Versioned, deleter, DLManagedTensorVersioned, deleter);
SAME_FIELD(Versioned, flags, DLManagedTensorVersioned, flags);
SAME_FIELD(Versioned, tensor, DLManagedTensorVersioned, dl_tensor);

SAME_NUMBER(major_version, DLPACK_MAJOR_VERSION);
SAME_NUMBER(read_only_flag, DLPACK_FLAG_BITMASK_READ_ONLY);
SAME_NUMBER(Place::cpu, kDLCPU);
SAME_NUMBER(Place::cuda, kDLCUDA);
SAME_NUMBER(Place::cuda_host, kDLCUDAHost);
SAME_NUMBER(Place::cuda_managed, kDLCUDAManaged);
SAME_NUMBER(Place::rocm, kDLROCM);
SAME_NUMBER(Place::rocm_host, kDLROCMHost);
SAME_NUMBER(TypeCode::signed_integer, kDLInt);
SAME_NUMBER(TypeCode::unsigned_integer, kDLUInt);
SAME_NUMBER(TypeCode::ieee_float, kDLFloat);
SAME_NUMBER(TypeCode::bfloat, kDLBfloat);
SAME_NUMBER(TypeCode::complex, kDLComplex);
SAME_NUMBER(TypeCode::boolean, kDLBool);
SAME_NUMBER(TypeCode::e4m3, kDLFloat8_e4m3fn);
SAME_NUMBER(TypeCode::e5m2, kDLFloat8_e5m2);
SAME_NUMBER(TypeCode::ue8m0, kDLFloat8_e8m0fnu);

}  // namespace cubelet::dlpack
