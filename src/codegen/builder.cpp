#include <algorithm>
#include <cubelet/codegen/builder.hpp>

#include "ir/transfer.hpp"
#include "trace/trace.hpp"

namespace cubelet {

using ir::Op;

struct KernelBuilder::State {
  explicit State(const KernelSettings& settings) : trace(settings) {}

  /// The trace, if arguments can be added to it now.
  trace::Trace& ready(detail::Location where) {
    if (trace::Trace::current() != &trace) {
      fail(ErrorKind::kernel, where,
           "this KernelBuilder is finished, or another is tracing, or it is another thread's.");
    }
    trace::Trace::at(where);
    if (!trace.constructs.empty()) trace.fail("an argument is added inside a traced branch or loop. Add it before.");
    return trace;
  }

  trace::Trace trace;
  std::vector<BufferInfo> buffers;
  std::vector<TensorMapInfo> tensor_maps;
};

KernelBuilder::KernelBuilder(const KernelSettings& settings) {
  const Dim3 dim = settings.cube_dim;
  constexpr std::int64_t most = 1 << 20;
  if (std::min({dim.x, dim.y, dim.z}) < 1 || std::max({dim.x, dim.y, dim.z}) > most || dim.product() > most) {
    fail(ErrorKind::argument, {}, "kernel \"{}\" cannot have cubes of {} x {} x {} units.", settings.name, dim.x, dim.y,
         dim.z);
  }
  const Dim3 cluster = settings.cluster_dim;
  if (std::min({cluster.x, cluster.y, cluster.z}) < 1 ||
      std::max({cluster.x, cluster.y, cluster.z}) > ir::max_cluster_cubes ||
      cluster.product() > ir::max_cluster_cubes) {
    fail(ErrorKind::argument, {}, "kernel \"{}\" cannot have clusters of {} x {} x {} cubes: they have 1 to {} in all.",
         settings.name, cluster.x, cluster.y, cluster.z, ir::max_cluster_cubes);
  }
  const int plane = settings.device.plane_dim;
  if (plane < 1 || plane > 64 || (plane & (plane - 1)) != 0) {
    fail(ErrorKind::argument, {}, "kernel \"{}\" cannot have planes of {} units: that is a power of 2 up to 64.",
         settings.name, plane);
  }
  state_ = std::make_unique<State>(settings);
}

KernelBuilder::~KernelBuilder() = default;

const KernelSettings& KernelBuilder::settings() const { return state_->trace.builder.kernel.settings; }

void KernelBuilder::check_rank(int rank, int unit_axis, Location where) {
  if (rank > detail::max_rank)
    fail(ErrorKind::limit, where, "a tensor's rank is at most {}, not {}.", detail::max_rank, rank);
  if (rank < 0) fail(ErrorKind::argument, where, "a tensor cannot have rank {}.", rank);
  if (unit_axis < -1 || unit_axis >= rank)
    fail(ErrorKind::argument, where, "a tensor of rank {} has no axis {}.", rank, unit_axis);
}

detail::View KernelBuilder::add_buffer(BufferInfo buffer, detail::ElementType type, int width, Location where) {
  trace::Trace& trace = state_->ready(where);
  trace::ViewData view{.type = type, .width = element_width(trace, type, width)};
  if (buffer.name.empty()) buffer.name = fmt::format("buffer{}", state_->buffers.size());
  buffer.elem = type.elem;
  buffer.width = view.element_bytes() / ir::size_of(type.elem);
  buffer.alignment = std::min(view.element_bytes() & -view.element_bytes(), 16);

  view.memory = trace.builder.add_memory({.type = {type.elem, view.width},
                                          .name = buffer.name,
                                          .location = trace.builder.location,
                                          .writable = buffer.visibility == Visibility::read_write,
                                          .rank = buffer.rank,
                                          .alignment = buffer.alignment});
  if (ir::Memory& memory = trace.builder.kernel.memories.back(); memory.may_hold_structs())
    memory.words = std::max(type.words, 1);
  view.size = trace.emit(Op::length, Elem::index, false, {}, view.memory);
  for (int axis = 0; axis < buffer.rank; ++axis) {
    const std::uint64_t which = view.memory * 8 + axis;
    view.shape.push_back(trace.emit(Op::shape, Elem::index, false, {}, which));
    view.strides.push_back(axis == buffer.unit_axis ? ir::none : trace.emit(Op::stride, Elem::index, false, {}, which));
  }
  state_->buffers.push_back(std::move(buffer));
  return trace.add_view(std::move(view));
}

detail::View KernelBuilder::add_tensor_map(const detail::TileFormat& format, Elem elem, Visibility visibility) {
  trace::Trace& trace = state_->ready({});
  if (const auto fault = ir::find_format_fault(format, elem)) trace.fail("in a tensor map, {}.", *fault);
  const std::string name = fmt::format("map{}", state_->tensor_maps.size());
  state_->tensor_maps.push_back({elem, format.rank, static_cast<int>(state_->buffers.size())});
  const detail::View view = add_buffer(
      {.name = name, .visibility = visibility, .rank = format.rank, .unit_axis = format.rank - 1}, {elem}, 0, {});
  trace.builder.kernel.memories.back().map = format;
  return view;
}

detail::Place KernelBuilder::add_scalar(detail::ElementType type, const std::string& name, Location where) {
  trace::Trace& trace = state_->ready(where);
  std::vector<ir::Scalar>& scalars = trace.builder.kernel.scalars;
  std::vector<ir::Value> words(std::max(type.words, 1));
  for (ir::Value& word : words) {
    word = trace.emit(Op::scalar, type.elem, false, {}, scalars.size());
    if (!name.empty()) trace.builder.kernel[word].name = trace.add_name(name);
    scalars.push_back({type.elem, name});
  }
  return declare_words(trace, type, words);
}

KernelExpansion KernelBuilder::finish() {
  if (trace::Trace::current() != &state_->trace) state_->ready({});
  auto kernel = std::make_shared<const ir::Kernel>(state_->trace.finish());
  std::vector<ScalarInfo> groups;
  for (int group = 0; group < detail::elem_count; ++group) {
    const auto elem = static_cast<Elem>(group);
    const auto count = std::ranges::count(kernel->scalars, elem, &ir::Scalar::elem);
    if (count > 0) groups.push_back({elem, static_cast<int>(count)});
  }
  return {std::move(state_->buffers), std::move(groups), std::move(state_->tensor_maps), Scope(std::move(kernel))};
}

}  // namespace cubelet
