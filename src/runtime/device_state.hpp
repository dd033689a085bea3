// What lies behind a `Device` and a `Stream`. Both live until the process ends, so a pointer to one never dangles.
#pragma once

#include <cubelet/runtime/config.hpp>

#include "runtime/cache/store.hpp"
#include "runtime/kernels.hpp"
#include "runtime/pool.hpp"
#include "runtime/profile.hpp"
#include "runtime/reports.hpp"

namespace cubelet::detail {

struct Recording;

struct StreamState {
  StreamState(DeviceState& owner, int position) : device(owner), number(position), reports(owner) {}

  DeviceState& device;
  const int number;  ///< 0 for the device's own, which is never given up and so counts no handles.
  Reports reports;
  std::unique_ptr<backend::Queue> queue;  ///< Null if the stream only records.
  Recording* recording = nullptr;         ///< Under the device's lock. Null again once the recording has ended.
  std::atomic<int> handles = 0;
  bool borrows = false;          ///< Whether `wrap_stream` made it. It is then never used for anything else.
  std::optional<void*> foreign;  ///< Under the device's lock: the stream that it has borrowed last.

  std::atomic<std::uint64_t> submitted = 0;
  std::atomic<std::uint64_t> completed = 0;  ///< As far as a wait has shown.
  SmallVector<Use, 4> followed;              ///< Under the device's lock: how far it has waited for each other stream.
};

struct DeviceState {
  DeviceState(std::string device_name, std::unique_ptr<backend::Backend> opened, Config settings);

  /// "cuda:0 (NVIDIA H100)".
  std::string title() const { return name + " (" + capabilities.description + ")"; }

  /// One that has no handle and no work is used again.
  Stream acquire_stream(Recording* recording = nullptr);
  /// Under the lock.
  StreamState& add_stream(Recording* recording);
  /// Those that have a queue.
  std::vector<StreamState*> running_streams();

  const std::string name;
  const Config config;
  const std::unique_ptr<backend::Backend> backend;
  const backend::Capabilities capabilities;
  Pool pool;
  Kernels kernels;
  cache::Store store;
  std::unique_ptr<Profile> profile;  ///< Null unless one is asked for.

  /// Held while work is handed to a queue, and not while a user waits.
  std::mutex mutex;
  std::deque<StreamState> streams;
  StreamState* own_stream = nullptr;
  std::int64_t launches = 0;

  std::atomic<std::size_t> stream_count = 0;
  std::atomic<std::int64_t> tunings = 0;
  std::atomic<int> failed_streams = 0;
  std::atomic<bool> has_printed = false;
};

/// Makes a device of a back end. Each call gives a new one.
Device adopt_device(std::string name, std::unique_ptr<backend::Backend> opened, Config settings);

/// Makes exit wait for all queued work before it destroys any static object that exists by now.
void finish_work_at_exit();

/// Holds the device's lock while one piece of work is queued, and orders it after what it conflicts with.
class Submission {
 public:
  explicit Submission(StreamState& stream)
      : lock_(stream.device.mutex), own_{&stream, stream.submitted.load(std::memory_order_relaxed) + 1} {}
  Submission(const Submission&) = delete;
  Submission& operator=(const Submission&) = delete;
  ~Submission() { own_.stream->submitted.store(own_.ticket, std::memory_order_release); }

  void reads(Block& block) {
    follow(block.write);
    note(block.reads, own_);
  }
  void writes(Block& block) {
    follow(block.write);
    for (const Use read : block.reads) follow(read);
    block.reads.clear();
    block.write = own_;
  }
  void uses(Block& block, bool writable) { writable ? writes(block) : reads(block); }

  StreamState& stream() const { return *own_.stream; }
  backend::Queue& queue() const { return *own_.stream->queue; }
  Use point() const { return own_; }

  /// Replaces the entry for `use`'s stream, or adds one.
  template <class Uses>
  static void note(Uses& uses, Use use) {
    for (Use& known : uses) {
      if (known.stream != use.stream) continue;
      known.ticket = use.ticket > known.ticket ? use.ticket : known.ticket;
      return;
    }
    uses.push_back(use);
  }

 private:
  void follow(Use use) {
    if (use.stream != own_.stream && use.stream != nullptr) follow_other(use);
  }
  void follow_other(Use use);

  std::lock_guard<std::mutex> lock_;
  Use own_;
};

/// Blocks until the stream has done all that it was given. What its kernels reported stays for `throw_reports`.
void drain(StreamState& stream);
bool is_known_done(Use use);
void wait_until_done(Use use);
/// Lets go of another library's stream, unless a new handle has come since the last one went.
void end_borrowing(StreamState& stream) noexcept;
/// Throws what was reported on this stream, or on one that it waited for.
void throw_reports(StreamState& stream);
/// Throws if the stream only records. `action` is what it then cannot do.
void require_running(const StreamState& stream, std::string_view action, Location where);

}  // namespace cubelet::detail
