// The fake driver: modules, streams, events, launches and graphs.
#include <dlfcn.h>

#include <algorithm>
#include <cfenv>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "state.hpp"

namespace cubelet::cudalike {

using Clock = std::chrono::steady_clock;
using Task = std::function<void()>;

struct OpaqueModule {
  OpaqueFunction function;
};

struct OpaqueEvent {
  FakeGpu* context;
  bool is_timed;
  StreamHandle stream = nullptr;
  std::uint64_t position = 0;
  std::shared_ptr<Clock::time_point> time = {};

  bool is_done() const { return stream == nullptr || stream->started >= position; }
};

struct OpaqueNode {
  Task task;
  std::size_t index;
};
struct OpaqueGraph {
  std::deque<OpaqueNode> nodes;
};
struct OpaqueExecutable {
  FakeGpu* context;
  std::vector<Task> tasks;
};

void OpaqueStream::push(Task task) {
  work.push_back(std::move(task));
  if (work.size() > 1024) run_until(started + 1);
}

void OpaqueStream::run_until(std::uint64_t count) {
  while (started < count) {
    const Task task = std::move(work.front());
    work.pop_front();
    ++started;
    if (context->lost == code::success) task();
  }
}

namespace {

/// Checks a launch, and copies its arguments into `task`.
int prepare(const KernelCall& node, Task& task) {
  const OpaqueFunction& function = *node.function;
  const shim::Grid grid = {{node.grid[0], node.grid[1], node.grid[2]},
                           {node.block[0], node.block[1], node.block[2]},
                           node.shared_bytes,
                           vendor::plane_dim(*current())};
  if (function.context != current()) return refuse(code::invalid_handle, "a function of another context");
  if (std::ranges::count(node.grid, 0U) + std::ranges::count(node.block, 0U) > 0 || !vendor::fits(node) ||
      std::uint64_t{node.block[0]} * node.block[1] * node.block[2] > 1024) {
    return refuse(code::invalid_value, "a grid or a block out of range");
  }
  if (node.shared_bytes > static_cast<unsigned>(function.max_shared))
    return refuse(code::invalid_value, "more shared memory than the function was given");
  const shim::Xyz cluster = function.kernel->cluster_dim;
  if (node.grid[0] % cluster.x + node.grid[1] % cluster.y + node.grid[2] % cluster.z != 0)
    return refuse(code::invalid_value, "a grid that is not whole clusters");
  if (const char* folder = std::getenv("CUBELET_SHIM_CUBINS")) {
    std::ofstream(folder + ('/' + std::string(function.kernel->name)) + ".launch")
        << std::uint64_t{node.grid[0]} * node.grid[1] * node.grid[2] << ' '
        << node.block[0] * node.block[1] * node.block[2] << ' ' << node.shared_bytes;
    return task = [] {}, code::success;
  }

  std::vector<std::vector<std::uint64_t>> values;
  for (const unsigned long* size = function.kernel->argument_sizes; *size != 0; ++size) {
    const void* from = node.parameters[values.size()];
    std::memcpy(values.emplace_back((*size + 7) / 8).data(), from, *size);
  }
  task = [function, grid, values]() mutable {
    std::vector<void*> arguments;
    for (std::vector<std::uint64_t>& value : values) arguments.push_back(value.data());
    const int hosts_rounding = std::fegetround();
    std::fesetround(FE_TONEAREST);
    const shim::Outcome outcome = shim::run_grid(*function.kernel, grid, arguments.data());
    std::fesetround(hosts_rounding);
    if (outcome.fault == shim::Fault::none) return;
    std::fprintf(stderr, "the shim stops kernel %s: %s\n", function.kernel->name, outcome.what.c_str());
    function.context->lost = vendor::status_of(outcome.fault);
  };
  return code::success;
}

/// Asking lets the work go on, so that polling ends.
int query(StreamHandle stream, std::uint64_t position) {
  if (stream == nullptr || stream->started >= position) return code::success;
  stream->run_until(position);
  return code::not_ready;
}

}  // namespace

int add_node(NodeHandle* added, GraphHandle graph, const NodeHandle* before, std::size_t count,
             const KernelCall& call) {
  return in_context(nullptr, [&] {
    const bool is_chained = graph->nodes.empty() || std::count(before, before + count, &graph->nodes.back()) > 0;
    if (!is_chained) return refuse(code::invalid_value, "a node that may run beside the one before");
    Task task;
    const int status = prepare(call, task);
    if (status != code::success) return status;
    graph->nodes.push_back({task, graph->nodes.size()});
    return *added = &graph->nodes.back(), code::success;
  });
}

int update_node(ExecutableHandle executable, NodeHandle changed, const KernelCall& call) {
  return in_context(executable->context, [&] { return prepare(call, executable->tasks[changed->index]); });
}

#pragma GCC visibility push(default)
extern "C" {

int SHIM_NAME(cuModuleLoadData, hipModuleLoadData)(ModuleHandle* module, const void* image) {
  return in_context(nullptr, [&] {
    const std::string text = static_cast<const char*>(image), target = text.substr(0, text.find(' '));
    if (!vendor::runs(target, *current())) return code::no_binary_for_gpu;
    void* library = dlopen(text.c_str() + target.size() + 1, RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) return refuse(code::invalid_image, dlerror());
    *module = new OpaqueModule{
        {current(), static_cast<const shim::Kernel*>(dlsym(library, "shim_kernel")), vendor::default_shared_bytes}};
    return code::success;
  });
}
int SHIM_NAME(cuModuleUnload, hipModuleUnload)(ModuleHandle module) {
  return in_context(module->function.context, [&] { return delete module, code::success; });
}
int SHIM_NAME(cuModuleGetFunction, hipModuleGetFunction)(FunctionHandle* function, ModuleHandle module,
                                                         const char* name) {
  return in_context(module->function.context, [&] {
    return std::strcmp(name, module->function.kernel->name) == 0 ? (*function = &module->function, code::success)
                                                                 : code::not_found;
  });
}

int SHIM_NAME(cuLaunchKernel, hipModuleLaunchKernel)(FunctionHandle function, unsigned grid_x, unsigned grid_y,
                                                     unsigned grid_z, unsigned x, unsigned y, unsigned z,
                                                     unsigned shared_bytes, StreamHandle stream, void** parameters,
                                                     void** extra) {
  return on_stream(stream, [&] {
    if (extra != nullptr) return refuse(code::invalid_value, "arguments given twice");
    Task task;
    const int status = prepare({function, {grid_x, grid_y, grid_z}, {x, y, z}, shared_bytes, parameters}, task);
    if (status == code::success) stream->push(std::move(task));
    return status;
  });
}
int SHIM_NAME(cuLaunchHostFunc, hipLaunchHostFunc)(StreamHandle stream, HostFunction function, void* data) {
  return on_stream(stream, [&] { return stream->push([=] { function(data); }), code::success; });
}

int SHIM_NAME(cuStreamCreate, hipStreamCreateWithFlags)(StreamHandle* stream, unsigned flags) {
  return in_context(nullptr, [&] {
    if (flags > code::stream_non_blocking) return code::invalid_value;
    state().streams.push_back({current()});
    return *stream = &state().streams.back(), code::success;
  });
}
int SHIM_NAME(cuStreamSynchronize, hipStreamSynchronize)(StreamHandle stream) {
  return on_stream(stream, [&] { return stream->run_until(stream->queued()), code::success; });
}
int SHIM_NAME(cuStreamDestroy_v2, hipStreamDestroy)(StreamHandle stream) {
  return on_stream(stream, [&] {
    stream->run_until(stream->queued());
    return stream->is_destroyed = true, code::success;
  });
}
int SHIM_NAME(cuStreamQuery, hipStreamQuery)(StreamHandle stream) {
  return on_stream(stream, [&] { return query(stream, stream->queued()); });
}
int SHIM_NAME(cuStreamWaitEvent, hipStreamWaitEvent)(StreamHandle stream, EventHandle event, unsigned flags) {
  return on_stream(stream, [&] {
    if (flags != 0) return code::invalid_value;
    if (!event->is_done())
      stream->push([other = event->stream, position = event->position] { other->run_until(position); });
    return code::success;
  });
}

int SHIM_NAME(cuEventCreate, hipEventCreateWithFlags)(EventHandle* event, unsigned flags) {
  return in_context(nullptr, [&] {
    return *event = new OpaqueEvent{current(), (flags & code::event_without_timing) == 0}, code::success;
  });
}
int SHIM_NAME(cuEventDestroy_v2, hipEventDestroy)(EventHandle event) { return delete event, code::success; }
int SHIM_NAME(cuEventRecord, hipEventRecord)(EventHandle event, StreamHandle stream) {
  return on_stream(stream, [&] {
    if (event->context != stream->context) return refuse(code::invalid_handle, "an event of another context");
    event->time = std::make_shared<Clock::time_point>();
    stream->push([time = event->time] { *time = Clock::now(); });
    event->stream = stream;
    event->position = stream->queued();
    return code::success;
  });
}
int SHIM_NAME(cuEventQuery, hipEventQuery)(EventHandle event) {
  return in_context(event->context, [&] { return query(event->stream, event->position); });
}
int SHIM_NAME(cuEventSynchronize, hipEventSynchronize)(EventHandle event) {
  return in_context(event->context, [&] { return query(event->stream, event->position), code::success; });
}
int SHIM_NAME(cuEventElapsedTime, hipEventElapsedTime)(float* milliseconds, EventHandle start, EventHandle end) {
  return in_context(start->context, [&] {
    if (!start->is_timed || !end->is_timed || !start->time || !end->time) return code::invalid_handle;
    if (!start->is_done() || !end->is_done()) return code::not_ready;
    return *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count(), code::success;
  });
}

int SHIM_NAME(cuGraphCreate, hipGraphCreate)(GraphHandle* graph, unsigned flags) {
  return flags == 0 ? (*graph = new OpaqueGraph(), code::success) : code::invalid_value;
}
int SHIM_NAME(cuGraphDestroy, hipGraphDestroy)(GraphHandle graph) { return delete graph, code::success; }
int SHIM_NAME(cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags)(ExecutableHandle* executable,
                                                                         GraphHandle graph, unsigned long long) {
  return in_context(nullptr, [&] {
    *executable = new OpaqueExecutable{current(), {}};
    for (const OpaqueNode& node : graph->nodes) (*executable)->tasks.push_back(node.task);
    return code::success;
  });
}
int SHIM_NAME(cuGraphLaunch, hipGraphLaunch)(ExecutableHandle executable, StreamHandle stream) {
  return on_stream(stream, [&] {
    for (const Task& task : executable->tasks) stream->push(task);
    return code::success;
  });
}
int SHIM_NAME(cuGraphExecDestroy, hipGraphExecDestroy)(ExecutableHandle executable) {
  return delete executable, code::success;
}
}
#pragma GCC visibility pop

}  // namespace cubelet::cudalike
