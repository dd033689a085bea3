#include "runtime/host/backend.hpp"

#include <cstring>
#include <cubelet/runtime/config.hpp>

#include "runtime/host/scheduler.hpp"
#include "support/forever.hpp"
#include "support/platform.hpp"

namespace cubelet::host {
namespace {

using backend::Address;

constexpr std::size_t small_bytes = std::size_t{256} << 10;
constexpr std::size_t max_staged_bytes = std::size_t{64} << 20;

class Event final : public backend::Event {
 public:
  Event(Point reached_at, std::shared_ptr<Clock::time_point> time) : point(reached_at), time_(std::move(time)) {}
  bool is_done() override { return is_reached(point); }
  void wait() override { forever<Scheduler>().wait(point); }
  double seconds_since(backend::Event& start) override {
    return std::chrono::duration<double>(*time_ - *static_cast<Event&>(start).time_).count();
  }

  Point point;

 private:
  std::shared_ptr<Clock::time_point> time_;
};

/// Small work on an idle queue runs at once, on the caller's thread.
class Queue final : public backend::Queue {
 public:
  explicit Queue(backend::ReportSink& sink) : lane_(sink) {}

  void launch(const backend::Launch& asked) override {
    backend::Launch launch = asked;
    static_cast<const Module*>(asked.module)->settle(launch);
    const Module& module = *static_cast<const Module*>(launch.module);
    const std::int64_t cost = module.items.cost, items = module.grid_of(launch).product();
    const bool is_small = cost >= 0 && cost < small_cost && items < small_cost && (cost + 1) * items <= small_cost;
    if (is_small && launch.grid_source == nullptr && lane_.is_idle()) {
      return run_alone(launch, scratch_, lane_.sink);
    }
    Task& task = scheduler_.reserve(lane_, Task::Kind::launch);
    task.buffers.assign(launch.buffers.data(), launch.buffers.size());
    task.info.assign(launch.info.data(), launch.info.size());
    task.sizes.assign(launch.sizes.data(), launch.sizes.size());
    task.launch = launch;
    task.launch.sizes = task.sizes;
    task.launch.buffers = task.buffers;
    task.launch.info = task.info;
    scheduler_.submit(lane_);
  }

  void write(Address to, const void* from, std::size_t bytes) override {
    if (lane_.is_idle() || staged_bytes_ + bytes > max_staged_bytes) {
      queue_copy(to, from, bytes);
      synchronize();
      staged_bytes_ = 0;
      return;
    }
    Task& task = reserve_bytes(Task::Kind::copy, to, bytes);
    task.from = task.staged.assign(static_cast<const char*>(from), bytes).data();
    staged_bytes_ += bytes;
    scheduler_.submit(lane_);
  }
  void read(void* to, Address from, std::size_t bytes) override { queue_copy(to, from, bytes); }
  void copy(Address to, Address from, std::size_t bytes) override { queue_copy(to, from, bytes); }
  void zero(Address to, std::size_t bytes) override {
    if (bytes <= small_bytes && lane_.is_idle()) {
      std::memset(to, 0, bytes);
      return;
    }
    reserve_bytes(Task::Kind::zero, to, bytes);
    scheduler_.submit(lane_);
  }

  std::unique_ptr<backend::Event> record_event() override {
    auto time = std::make_shared<Clock::time_point>();
    if (lane_.is_idle()) {
      *time = Clock::now();
    } else {
      scheduler_.reserve(lane_, Task::Kind::mark).time = time;
      scheduler_.submit(lane_);
    }
    return std::make_unique<Event>(lane_.end(), std::move(time));
  }
  void wait_for(backend::Event& event) override { follow(static_cast<Event&>(event).point); }
  void wait_for(backend::Queue& other) override { follow(static_cast<Queue&>(other).lane_.end()); }

  void synchronize() override { scheduler_.wait(lane_.end()); }
  bool is_idle() override { return lane_.is_idle(); }

 private:
  Task& reserve_bytes(Task::Kind kind, void* to, std::size_t bytes) {
    Task& task = scheduler_.reserve(lane_, kind);
    task.to = to;
    task.bytes = bytes;
    return task;
  }
  void queue_copy(void* to, const void* from, std::size_t bytes) {
    if (bytes <= small_bytes && lane_.is_idle()) {
      std::memcpy(to, from, bytes);
      return;
    }
    reserve_bytes(Task::Kind::copy, to, bytes).from = from;
    scheduler_.submit(lane_);
  }
  void follow(Point point) {
    if (is_reached(point)) return;
    scheduler_.reserve(lane_, Task::Kind::mark).after = point;
    scheduler_.submit(lane_);
  }

  Lane lane_;
  Scheduler& scheduler_ = forever<Scheduler>();
  Scratch scratch_;
  std::size_t staged_bytes_ = 0;  ///< Since the queue was last seen empty.
};

}  // namespace

Backend::Backend(const DeviceOptions& options, int plane_dim) {
  const int asked = options.plane_dim != 0 ? options.plane_dim : config().plane_dim;
  capabilities_.properties.plane_dim = asked != 0 ? asked : plane_dim;
  // More than any GPU has, so that the host can run whatever was written for one.
  capabilities_.properties.max_shared_memory = 256 << 10;
  capabilities_.memory_bytes = platform::usable_memory();
  capabilities_.host_memory = true;
  capabilities_.indirect_grids = true;
}

Address Backend::allocate(std::size_t bytes) { return platform::allocate(bytes); }

void Backend::release(Address address, std::size_t bytes) noexcept { platform::release(address, bytes); }

std::unique_ptr<backend::Queue> Backend::create_queue(backend::ReportSink& sink) {
  return std::make_unique<Queue>(sink);
}

int thread_count() { return forever<Scheduler>().threads(); }

}  // namespace cubelet::host
