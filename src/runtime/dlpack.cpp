// Buffers from and to DLPack's tensors.
#include "runtime/dlpack.hpp"

#include <algorithm>
#include <cubelet/interop.hpp>

#include "runtime/device_name.hpp"
#include "runtime/device_state.hpp"
#include "runtime/layout.hpp"
#include "support/fail.hpp"
#include "support/shape.hpp"

namespace cubelet {
namespace detail {
namespace {

using dlpack::Place, dlpack::TypeCode;

/// As NumPy and PyTorch call it.
std::string dtype_name(dlpack::Type type) {
  const auto scalar = [&]() -> std::string {
    switch (type.code) {
      case TypeCode::signed_integer:
        return fmt::format("int{}", type.bits);
      case TypeCode::unsigned_integer:
        return fmt::format("uint{}", type.bits);
      case TypeCode::ieee_float:
        return fmt::format("float{}", type.bits);
      case TypeCode::bfloat:
        return fmt::format("bfloat{}", type.bits);
      case TypeCode::complex:
        return fmt::format("complex{}", type.bits);
      case TypeCode::boolean:
        return "bool";
      case TypeCode::e4m3:
        return "float8_e4m3fn";
      case TypeCode::e5m2:
        return "float8_e5m2";
      case TypeCode::ue8m0:
        return "float8_e8m0fnu";
    }
    return fmt::format("type code {} with {} bits", static_cast<int>(type.code), type.bits);
  };
  return type.lanes == 1 ? scalar() : fmt::format("{} in {} lanes", scalar(), type.lanes);
}

dlpack::Type dtype_of(TensorElement element, Location where) {
  const Elem elem = element.elem;
  const auto bits = static_cast<std::uint8_t>(8 * ir::size_of(elem));
  if (element.is_complex) return {TypeCode::complex, static_cast<std::uint8_t>(2 * bits)};
  if (elem == Elem::f16 || elem == Elem::f32 || elem == Elem::f64) return {TypeCode::ieee_float, bits};
  if (elem >= Elem::i8 && elem <= Elem::i64) return {TypeCode::signed_integer, bits};
  if (elem >= Elem::u8 && elem <= Elem::u64) return {TypeCode::unsigned_integer, bits};
  if (elem == Elem::bf16) return {TypeCode::bfloat, bits};
  if (elem == Elem::boolean) return {TypeCode::boolean, bits};
  if (elem == Elem::e4m3) return {TypeCode::e4m3, bits};
  if (elem == Elem::e5m2) return {TypeCode::e5m2, bits};
  if (elem == Elem::ue8m0) return {TypeCode::ue8m0, bits};
  fail(ErrorKind::unsupported, where, "{} is not exchanged through DLPack. Convert it, or exchange its bytes.",
       ir::name_of(elem));
}

dlpack::Device place_of(const DeviceState& device, Location where) {
  if (device.capabilities.host_memory) return {Place::cpu, 0};
  const runtime::DeviceName name = runtime::parse_device_name(device.name, where);
  const std::string_view driver = name.driver->name;
  if (driver == "cuda") return {Place::cuda, name.index};
  if (driver == "hip") return {Place::rocm, name.index};
  fail(ErrorKind::unsupported, where, "{} does not share memory through DLPack. Use upload and download.",
       device.title());
}

std::string place_name(dlpack::Device device) {
  if (device.place == Place::cpu) return "the host";
  if (device.place == Place::cuda) return fmt::format("cuda:{}", device.index);
  if (device.place == Place::rocm) return fmt::format("hip:{}", device.index);
  return fmt::format("a device of DLPack's type {}", static_cast<int>(device.place));
}

/// Pinned and managed memory is the host's and the GPUs' alike. The driver has the last word on those.
bool may_reach(dlpack::Device own, dlpack::Device given) {
  if (given.place == Place::cuda_host || given.place == Place::cuda_managed) return own.place != Place::rocm;
  if (given.place == Place::rocm_host) return own.place != Place::cuda;
  return own.place == given.place && (own.place == Place::cpu || own.index == given.index);
}

/// The tensor's memory, which the buffer does not own yet.
RawBuffer view_of(DeviceState& state, const dlpack::Tensor& tensor, TensorElement element, Location where) {
  if (!may_reach(place_of(state, where), tensor.device)) {
    fail(ErrorKind::argument, where,
         "the tensor is on {}, whose memory {} cannot use.\nTake it on that device, and copy it with stream.copy.",
         place_name(tensor.device), state.title());
  }
  if (const dlpack::Type wanted = dtype_of(element, where); tensor.type != wanted) {
    fail(ErrorKind::argument, where, "the tensor holds {}, not {}.", dtype_name(tensor.type), dtype_name(wanted));
  }
  if (tensor.rank < 0 || tensor.rank > max_rank) {
    fail(ErrorKind::limit, where, "the tensor has {} axes, and a buffer has 0 to {}.", tensor.rank, max_rank);
  }
  if (tensor.rank > 0 && tensor.shape == nullptr) {
    fail(ErrorKind::argument, where, "the tensor has {} axes, but no shape.", tensor.rank);
  }
  const auto rank = static_cast<std::size_t>(tensor.rank);
  const Shape shape(std::span<const std::int64_t>(tensor.shape, rank));
  const int bytes = tensor.type.bits / 8;
  RawBuffer::Layout packed;
  if (set_contiguous(packed, shape, bytes, where) == 0) return wrap_memory(state, nullptr, shape, bytes, 1, where);

  Shape strides = packed.strides;
  std::int64_t length = 1;
  for (int axis = 0; axis < tensor.rank; ++axis) {
    // The stride of an axis of one element means nothing, and producers put anything there.
    if (tensor.strides != nullptr && shape[axis] > 1) strides[axis] = tensor.strides[axis];
    std::int64_t reach = 0;
    if (strides[axis] < 0 || __builtin_mul_overflow(strides[axis], shape[axis] - 1, &reach) ||
        __builtin_add_overflow(length, reach, &length)) {
      fail(ErrorKind::argument, where,
           "axis {} of the tensor of shape {} has the stride {}, which is {}.\nMake a contiguous copy of it first.",
           axis, describe(shape), strides[axis], strides[axis] < 0 ? "negative" : "beyond any memory");
    }
  }
  void* const first = tensor.data == nullptr ? nullptr : static_cast<char*>(tensor.data) + tensor.byte_offset;
  return wrap_memory(state, first, length, bytes, ir::size_of(element.elem), where).strided(shape, strides, where);
}

template <class Managed>
void call_deleter(Managed* managed) {
  if (managed != nullptr && managed->deleter != nullptr) managed->deleter(managed);
}

template <class Managed>
RawBuffer take_tensor(StreamState& stream, Managed* managed, bool is_read_only, TensorElement element, Location where) {
  require_running(stream, "take a tensor", where);
  DeviceState& device = stream.device;
  device.pool.release_retired();
  RawBuffer buffer = view_of(device, managed->tensor, element, where);
  if (buffer.layout.size == 0) {
    call_deleter(managed);
    return buffer;
  }
  // The producer's work, which is queued on the stream, counts as the last write.
  if (!device.capabilities.host_memory) Submission(stream).writes(*buffer.block);
  buffer.block->is_read_only = is_read_only;
  buffer.block->release_to_owner = [managed] { call_deleter(managed); };
  return buffer;
}

void refuse_null(const void* tensor, Location where) {
  if (tensor == nullptr) fail(ErrorKind::argument, where, "the tensor is a null pointer.");
}

/// What a tensor that was given away keeps alive.
template <class Managed>
struct Loan {
  Managed managed = {};
  RawBuffer buffer;
  std::optional<Stream> consumer;

  static void end(Managed* managed) {
    const std::unique_ptr<Loan> loan(static_cast<Loan*>(managed->owner));
    if (!loan->consumer) return;
    try {
      // What the consumer has queued must come before the memory's next use.
      Block& block = *loan->buffer.block;
      Submission(loan->consumer->stream_state()).uses(block, !block.is_read_only);
    } catch (const Error&) {  // The device is lost, and the next call says so.
    }
  }
};

template <class Managed>
Managed* lend_buffer(const RawBuffer& buffer, TensorElement element, const Stream* consumer, Location where) {
  const Block& block = block_of(buffer, where);
  const DeviceState& device = *block.device;
  auto loan = std::make_unique<Loan<Managed>>();
  loan->buffer = buffer;
  RawBuffer::Layout& layout = loan->buffer.layout;
  loan->managed.tensor = {.data = layout.size == 0 ? nullptr : buffer.address(),
                          .device = place_of(device, where),
                          .rank = layout.shape.rank(),
                          .type = dtype_of(element, where),
                          .shape = &layout.shape[0],
                          .strides = &layout.strides[0],
                          .byte_offset = 0};

  const Stream stream = consumer != nullptr ? *consumer : Stream(*device.own_stream);
  BufferUses uses;
  (block.is_read_only ? uses.reads : uses.writes).emplace_back(buffer);
  run_external(stream, uses, [](void* /*native*/) {}, where);
  if (!device.capabilities.host_memory) {
    if (consumer == nullptr) {
      stream.sync(where);
    } else {
      loan->consumer = stream;
    }
  }
  loan->managed.deleter = Loan<Managed>::end;
  loan->managed.owner = loan.get();
  return &loan.release()->managed;
}

}  // namespace

RawBuffer import_tensor(StreamState& stream, DLManagedTensorVersioned* tensor, TensorElement element, Location where) {
  refuse_null(tensor, where);
  auto* const managed = reinterpret_cast<dlpack::Versioned*>(tensor);
  if (managed->major != dlpack::major_version) {
    fail(ErrorKind::unsupported, where, "the tensor is of DLPack {}.{}, and Cubelet reads version {}.", managed->major,
         managed->minor, dlpack::major_version);
  }
  return take_tensor(stream, managed, (managed->flags & dlpack::read_only_flag) != 0, element, where);
}

RawBuffer import_tensor(StreamState& stream, DLManagedTensor* tensor, TensorElement element, Location where) {
  refuse_null(tensor, where);
  return take_tensor(stream, reinterpret_cast<dlpack::Legacy*>(tensor), false, element, where);
}

void export_tensor(DLManagedTensorVersioned*& tensor, const RawBuffer& buffer, TensorElement element,
                   const Stream* consumer, Location where) {
  auto* const managed = lend_buffer<dlpack::Versioned>(buffer, element, consumer, where);
  managed->major = dlpack::major_version;
  managed->minor = dlpack::minor_version;
  managed->flags = buffer.block->is_read_only ? dlpack::read_only_flag : 0;
  tensor = reinterpret_cast<DLManagedTensorVersioned*>(managed);
}

void export_tensor(DLManagedTensor*& tensor, const RawBuffer& buffer, TensorElement element, const Stream* consumer,
                   Location where) {
  if (block_of(buffer, where).is_read_only) {
    fail(ErrorKind::argument, where,
         "the buffer is read-only, which a DLManagedTensor cannot say. Make a DLManagedTensorVersioned.");
  }
  tensor = reinterpret_cast<DLManagedTensor*>(lend_buffer<dlpack::Legacy>(buffer, element, consumer, where));
}

}  // namespace detail

void delete_dlpack(DLManagedTensorVersioned* tensor) {
  detail::call_deleter(reinterpret_cast<dlpack::Versioned*>(tensor));
}

void delete_dlpack(DLManagedTensor* tensor) { detail::call_deleter(reinterpret_cast<dlpack::Legacy*>(tensor)); }

}  // namespace cubelet
