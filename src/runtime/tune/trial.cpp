#include "runtime/tune/trial.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "runtime/layout.hpp"
#include "support/fail.hpp"

namespace cubelet::detail {
namespace {

RawBuffer bytes_of(Block* block, std::int64_t begin, std::int64_t end) {
  RawBuffer view;
  set_contiguous(view.layout, end - begin, 1, {});
  view.layout.offset = begin;
  retain(block);
  view.block = block;
  return view;
}

/// Without throwing what the user's own earlier work reported.
std::vector<char> fetch(const RawBuffer& bytes) {
  std::vector<char> values(bytes.layout.size);
  const Stream stream = bytes.block->device->acquire_stream();
  stream.read(Buffer<char>(bytes), values);
  drain(stream.stream_state());
  return values;
}

std::optional<std::string> compare(const std::vector<char>& first, const std::vector<char>& second, Elem elem,
                                   double tolerance) {
  const auto size = static_cast<std::size_t>(ir::size_of(elem));
  for (std::size_t offset = 0; offset + size <= first.size(); offset += size) {
    ir::Bits a = 0, b = 0;
    std::memcpy(&a, &first[offset], size);
    std::memcpy(&b, &second[offset], size);
    if (a == b) continue;
    if (ir::is_float(elem)) {
      const double x = ir::to_double(elem, a), y = ir::to_double(elem, b);
      if (std::isnan(x) && std::isnan(y)) continue;
      if (std::abs(x - y) <= tolerance * (1 + std::min(std::abs(x), std::abs(y)))) continue;
    }
    return fmt::format("element {} of a buffer of {} is {} after one and {} after the other", offset / size,
                       ir::name_of(elem), ir::to_string(elem, a), ir::to_string(elem, b));
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> find_difference(const Outputs& first, const Outputs& second, double tolerance) {
  const auto untouched = [](Block* block) { return fetch(bytes_of(block, 0, block->bytes)); };
  for (const auto& [block, output] : first) {
    const auto other = second.find(block);
    const bool both_wrote = other != second.end();
    // A copy moves floats as words.
    const Elem elem = both_wrote && ir::is_float(other->second.elem) ? other->second.elem : output.elem;
    if (auto difference = compare(output.bytes, both_wrote ? other->second.bytes : untouched(block), elem, tolerance)) {
      return difference;
    }
  }
  for (const auto& [block, output] : second) {
    if (first.contains(block)) continue;
    if (auto difference = compare(untouched(block), output.bytes, output.elem, tolerance)) return difference;
  }
  return std::nullopt;
}

Trial::Trial(StreamState& stream, Recording recording, std::uint64_t last_serial, bool whole_blocks)
    : stream_(stream),
      shadows_(make_shadows(recording, last_serial, whole_blocks)),
      replay_(stream.device, std::move(recording)) {}

std::vector<Trial::Shadow> Trial::make_shadows(Recording& recording, std::uint64_t last_serial,
                                               bool whole_blocks) const {
  struct Reach {
    std::int64_t begin, end;
    std::optional<Elem> written = {};
    Block* copy = nullptr;
    std::int64_t shift = 0;
  };
  std::map<Block*, Reach> reaches;
  const auto extend = [&](Block* block, std::int64_t begin, std::int64_t bytes) -> Reach& {
    Reach& reach = reaches.try_emplace(block, Reach{begin, begin}).first->second;
    reach.begin = whole_blocks ? 0 : std::min(reach.begin, begin);
    reach.end = whole_blocks ? block->bytes : std::max(reach.end, begin + bytes);
    return reach;
  };
  for (const RecordedLaunch& launch : recording.launches) {
    for (const Binding& binding : launch.bindings) {
      Reach& reach = extend(binding.block, binding.offset, binding.bytes);
      if (binding.writable && !(reach.written && ir::is_float(*reach.written))) reach.written = binding.elem;
    }
    const RawBuffer& grid = launch.grid_source;
    if (grid.block != nullptr) extend(grid.block, grid.layout.offset, bytes_spanned(grid));
  }

  std::vector<Shadow> shadows;
  for (auto& [block, reach] : reaches) {
    if (!reach.written || block->serial > last_serial) continue;
    // The kernels were compiled for the real addresses' alignment.
    const auto padding = static_cast<std::int64_t>(reinterpret_cast<std::uintptr_t>(block->address + reach.begin) %
                                                   backend::allocation_alignment);
    const std::int64_t end = padding + reach.end - reach.begin;
    RawBuffer owner;
    reach.copy = owner.block = stream_.device.pool.allocate(end, {});
    reach.shift = padding - reach.begin;
    shadows.push_back({bytes_of(block, reach.begin, reach.end), bytes_of(reach.copy, padding, end), *reach.written});
  }

  for (RecordedLaunch& launch : recording.launches) {
    for (Binding& binding : launch.bindings) {
      const Reach& reach = reaches.at(binding.block);
      if (reach.copy == nullptr) continue;
      binding.block = reach.copy;
      binding.offset += reach.shift;
    }
    RawBuffer& grid = launch.grid_source;
    if (grid.block == nullptr || reaches.at(grid.block).copy == nullptr) continue;
    const Reach& reach = reaches.at(grid.block);
    RawBuffer moved = bytes_of(reach.copy, 0, 0);
    moved.layout = grid.layout;
    moved.layout.offset += reach.shift;
    grid = moved;
  }
  return shadows;
}

double Trial::run() {
  const Stream stream(stream_);
  for (const Shadow& shadow : shadows_) stream.copy(Buffer<char>(shadow.real), Buffer<char>(shadow.copy));
  const auto mark = [&] { return Submission(stream_).queue().record_event(); };
  const std::unique_ptr<backend::Event> start = mark();
  replay_.run(stream_, {});
  const std::unique_ptr<backend::Event> end = mark();
  drain(stream_);
  // Only this stream's: what the user's earlier work reported is for the user's next wait.
  if (const std::optional<Error> error = stream_.reports.take_error()) throw Error(*error);
  return end->seconds_since(*start);
}

Outputs Trial::outputs() const {
  Outputs outputs;
  for (const Shadow& shadow : shadows_) {
    outputs.emplace(shadow.real.block, Output{BlockReference(shadow.real.block), shadow.elem, fetch(shadow.copy)});
  }
  return outputs;
}

}  // namespace cubelet::detail
