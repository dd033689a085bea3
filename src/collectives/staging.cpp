#include "collectives/staging.hpp"

#include <cubelet/interop.hpp>

#include "runtime/overlap.hpp"

namespace cubelet::collectives {
namespace {

using detail::Location, detail::overlap, detail::RawBuffer;
/// Stands for any type: the runtime takes an element's size from the layout.
using Untyped = Buffer<std::uint8_t>;

Untyped contiguous_like(const Untyped& buffer, Location where) {
  const std::int64_t element_bytes = buffer.raw().layout.element_bytes;
  RawBuffer made = buffer.device().empty<std::uint8_t>(bytes_of(&buffer.raw()), where).raw();
  made = made.sliced(0, 0, buffer.size(), where).reshaped(buffer.shape(), where);
  made.layout.element_bytes = static_cast<int>(element_bytes);
  return Untyped(made);
}

void in_place(const Stream& stream, Traffic traffic, const Move& move, Location where) {
  const auto prepared = [&](const RawBuffer* given, bool must_copy, bool is_read) {
    if (given == nullptr) return Untyped();
    Untyped buffer(*given);
    if (buffer.is_contiguous() && !must_copy) return buffer;
    const Untyped packed = contiguous_like(buffer, where);
    if (is_read) stream.copy(buffer, packed, where);
    return packed;
  };
  const auto [given_source, given_target, reads_target] = traffic;
  const Untyped source =
                    prepared(given_source, given_source && given_target && overlap(*given_source, *given_target), true),
                target = prepared(given_target, false, reads_target);
  BufferUses uses;
  if (given_source) uses.reads.emplace_back(source);
  if (given_target) uses.writes.emplace_back(target);
  run_external(
      stream, uses,
      [&](void* native) {
        move(traffic.source ? source.address() : nullptr, traffic.target ? target.address() : nullptr, native);
      },
      where);
  if (given_target && !given_target->layout.contiguous) stream.copy(target, Untyped(*given_target), where);
}

void through_host(const Stream& stream, Traffic traffic, const Move& move, Location where) {
  native_handle(stream, where);  // Refuses a stream that is being recorded.
  std::vector<std::uint8_t> source(bytes_of(traffic.source)), target(bytes_of(traffic.target));
  // The runtime counts elements, of whatever size.
  const auto elements = [](std::vector<std::uint8_t>& bytes, const RawBuffer* buffer) {
    return std::span(bytes.data(), static_cast<std::size_t>(buffer->layout.size));
  };
  if (traffic.source) stream.read(Untyped(*traffic.source), elements(source, traffic.source), where);
  if (traffic.reads_target) stream.read(Untyped(*traffic.target), elements(target, traffic.target), where);
  stream.sync(where);
  move(source.data(), target.data(), nullptr);
  if (traffic.target) stream.write(Untyped(*traffic.target), elements(target, traffic.target), where);
}

}  // namespace

void with_addresses(const Stream& stream, Traffic traffic, bool on_device, const Move& move, Location where) {
  (on_device ? in_place : through_host)(stream, traffic, move, where);
}

}  // namespace cubelet::collectives
