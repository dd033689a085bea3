#include "backends/cudalike/queue.hpp"

#include "backends/cudalike/reports.hpp"

namespace cubelet::cudalike {
namespace {

using backend::Address;
using Scope = Context::Scope;

Pointer on_device(Address address) { return reinterpret_cast<Pointer>(address); }

class Event final : public backend::Event {
 public:
  /// The context is current.
  Event(const Context& context, StreamHandle stream, unsigned flags) : context_(context), event_(context) {
    context.check(context.api.create_event(&event_.handle, flags), "making an event");
    context.check(context.api.record_event(event_.handle, stream), "recording an event");
  }

  EventHandle handle() const { return event_.handle; }

  bool is_done() override {
    const Scope scope(context_);
    return context_.is_done(context_.api.query_event(handle()));
  }
  void wait() override {
    const Scope scope(context_);
    context_.check(context_.api.wait_for_event(handle()), "running queued work");
  }
  double seconds_since(backend::Event& start) override {
    const Scope scope(context_);
    float milliseconds = 0;
    context_.check(context_.api.elapsed_time(&milliseconds, static_cast<Event&>(start).handle(), handle()), "timing");
    return milliseconds / 1e3;
  }

 private:
  const Context& context_;
  OwnedEvent event_;
};

class Queue final : public backend::Queue {
 public:
  Queue(const Gpu& gpu, Staging& staging, backend::ReportSink& sink)
      : context_(*gpu.context), api_(context_.api), staging_(staging), sink_(sink), own_(context_) {
    const Scope scope(context_);
    context_.check(api_.create_stream(&own_.handle, code::stream_non_blocking), "making a stream");
    stream_ = own_.handle;
  }

  void launch(const backend::Launch& launch) override {
    const Scope scope(context_);
    const Context::Range range(context_, launch.name);
    const Module& module = *static_cast<const Module*>(launch.module);
    const Function& function = module.function_for(launch);
    const bool reports = function.reports.record_words > 0;
    if (reports && !reports_) reports_.emplace(context_, sink_);
    gather_parameters(launch, reports ? reports_->buffers() : std::span<Pointer>(), parameters_);
    if (reports) reports_->before_launch(stream_);
    if (passes::portable::needs_pieces(launch.cube_count, module.max_grid())) {
      start_in_pieces(function, launch.cube_count, module.max_grid());
    } else {
      start(function, launch.cube_count);
    }
    if (reports) reports_->after_launch(launch, function.reports, stream_);
  }

  void replay(backend::Graph& graph) override { launch_graph(graph, stream_); }

  void write(Address to, const void* from, std::size_t bytes) override {
    const Scope scope(context_);
    staging_.write(on_device(to), from, bytes, stream_);
  }
  void read(void* to, Address from, std::size_t bytes) override {
    const Scope scope(context_);
    staging_.read(to, on_device(from), bytes, stream_);
  }
  void copy(Address to, Address from, std::size_t bytes) override {
    const Scope scope(context_);
    context_.check(api_.copy_on_device(on_device(to), on_device(from), bytes, stream_), "copying");
  }
  void zero(Address to, std::size_t bytes) override {
    const Scope scope(context_);
    context_.check(api_.fill(on_device(to), 0, bytes, stream_), "clearing a buffer");
  }

  std::unique_ptr<backend::Event> record_event() override {
    const Scope scope(context_);
    return std::make_unique<Event>(context_, stream_, 0);
  }
  void wait_for(backend::Event& event) override {
    const Scope scope(context_);
    context_.check(api_.stream_wait_event(stream_, static_cast<Event&>(event).handle(), 0), "ordering streams");
  }
  void wait_for(backend::Queue& other) override {
    const Scope scope(context_);
    order(static_cast<Queue&>(other).stream_, stream_);
  }

  void synchronize() override {
    const Scope scope(context_);
    {
      // A borrowed stream may be given back, and destroyed, during the wait.
      const std::lock_guard lock(switching_);
      if (stream_ != own_.handle && api_.query_stream(stream_) != code::deinitialized) order(stream_, own_.handle);
    }
    const int status = api_.wait_for_stream(own_.handle);
    // When the process exits, the driver may have shut down first, with its work.
    if (status != code::deinitialized) context_.check(status, "running queued work");
  }
  bool is_idle() override {
    const Scope scope(context_);
    const std::lock_guard lock(switching_);
    const int status = api_.query_stream(stream_);
    return status == code::deinitialized || context_.is_done(status);
  }

  std::optional<void*> native_handle() override {
    const std::lock_guard lock(switching_);
    return stream_;
  }
  void borrow(std::optional<void*> foreign) override {
    const Scope scope(context_);
    const std::lock_guard lock(switching_);
    StreamHandle next = static_cast<StreamHandle>(foreign.value_or(own_.handle));
    if (next == stream_) return;
    if (!foreign) return order(std::exchange(stream_, next), next);  // It is given back even if this throws.
    const Event probe(context_, next, code::event_without_timing);   // The driver refuses another GPU's stream.
    order(stream_, next);
    stream_ = next;
  }

 private:
  /// Makes what `later` is given from now on wait for what `earlier` has been given.
  void order(StreamHandle earlier, StreamHandle later) {
    const Event reached(context_, earlier, code::event_without_timing);
    context_.check(api_.stream_wait_event(later, reached.handle(), 0), "ordering streams");
  }

  void start(const Function& function, Dim3 cubes) {
    const KernelCall call = function.call(cubes, parameters_.data());
    context_.check(api_.launch(call.function, call.grid[0], call.grid[1], call.grid[2], call.block[0], call.block[1],
                               call.block[2], call.shared_bytes, stream_, call.parameters, nullptr),
                   "launching a kernel");
  }

  void start_in_pieces(const Function& function, Dim3 grid, Dim3 most) {
    passes::portable::Piece current;  // It starts with what the kernel reads.
    parameters_.push_back(&current);
    passes::portable::for_each_piece(grid, most, [&](const passes::portable::Piece& piece) {
      current = piece;
      start(function, piece.cubes);
    });
    parameters_.pop_back();
  }

  const Context& context_;
  const DriverApi& api_;
  Staging& staging_;
  backend::ReportSink& sink_;
  Owned<StreamHandle, &DriverApi::destroy_stream> own_;
  StreamHandle stream_ = nullptr;  ///< That or a borrowed one. It changes under the device's lock and `switching_`.
  std::mutex switching_;
  std::optional<ReportChannel> reports_;
  std::vector<void*> parameters_;  ///< Kept, so that a warm launch allocates nothing.
};

}  // namespace

std::unique_ptr<backend::Queue> make_queue(const Gpu& gpu, Staging& staging, backend::ReportSink& sink) {
  return std::make_unique<Queue>(gpu, staging, sink);
}

}  // namespace cubelet::cudalike
