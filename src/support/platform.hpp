// Everything that the runtime asks of the operating system and the processor.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

namespace cubelet::platform {

/// The processors that this process may use, by its affinity and its control groups. At least 1.
int usable_cores();
/// Physical memory, or the control groups' limit if that is lower.
std::int64_t usable_memory();
std::string processor_name();
/// False if this process surely reaches no GPU. It starts no driver.
bool may_have_gpu();

/// The tightest limits of the control groups that `membership` lists, in the form of /proc/self/cgroup, and of those
/// above them. `root` is where they are mounted. 0 is no limit.
struct GroupLimits {
  int cores = 0;
  std::int64_t memory = 0;
};
GroupLimits group_limits(const std::string& membership, const std::string& root);

/// Aligned to 64 bytes, or null. Large blocks get huge pages, and start at staggered offsets within them.
void* allocate(std::size_t bytes) noexcept;
void release(void* address, std::size_t bytes) noexcept;

/// Differs between any two builds of the library. Empty if that cannot be told.
const std::string& build_id();

/// A handle for `dlsym`, or null with the cause in `dlerror`. ("vulkan", "1") is libvulkan.so.1 or libvulkan.1.dylib.
void* open_library(const std::string& stem, const std::string& version = "");
/// The same for one of macOS's frameworks. Elsewhere, a library of that name may stand in for it.
void* open_framework(const std::string& name);

int process_id();
bool error_output_is_terminal();
/// The processor that this thread is on, or -1 if that cannot be told.
int current_processor();
/// Moves this thread to another of those that it may use, if there is one. It is not held there.
void leave_processor(int processor);
void name_this_thread(const char* name);
void around_fork(void (*before)(), void (*in_parent)(), void (*in_child)());

/// One step of a spinning wait.
inline void pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// While it lives, this thread rounds to nearest, keeps subnormals and traps nothing, whatever the program has set.
class DefaultFloatMode {
 public:
  DefaultFloatMode();
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;
  ~DefaultFloatMode();

 private:
  std::uint64_t saved_;
};

}  // namespace cubelet::platform
