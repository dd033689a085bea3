// What Linux and macOS share comes first, and then what each does its own way.
#include "support/platform.hpp"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef __APPLE__
#include <mach-o/loader.h>
#include <sys/sysctl.h>
#else
#include <link.h>
#include <sched.h>
#endif

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <memory>
#include <sstream>

namespace cubelet::platform {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20;
/// A page and a line: blocks that are walked together then meet neither in a cache set nor in the low 12 bits that the
/// processor compares to order loads after stores.
constexpr std::size_t stagger_step = 4096 + 256, stagger_count = 16;
constexpr std::size_t smallest_mapped = std::size_t{1} << 20;

std::size_t mapped_size(std::size_t bytes) {
  return (bytes + stagger_step * stagger_count + huge_page - 1) / huge_page * huge_page;
}

std::string read_text(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

template <class Number>
void tighten(Number& limit, Number other) {
  if (other > 0 && (limit == 0 || other < limit)) limit = other;
}

/// Reads both versions of control groups. "max" and -1 are no limit.
void read_group(const std::string& folder, GroupLimits& limits) {
  std::int64_t quota = 0, period = 0, memory = 0;
  std::istringstream(read_text(folder + "/cpu.max") + read_text(folder + "/cpu.cfs_quota_us") + ' ' +
                     read_text(folder + "/cpu.cfs_period_us")) >>
      quota >> period;
  if (quota > 0 && period > 0) tighten(limits.cores, static_cast<int>((quota + period - 1) / period));
  std::istringstream(read_text(folder + "/memory.max") + read_text(folder + "/memory.limit_in_bytes")) >> memory;
  tighten(limits.memory, memory);
}

#if defined(__x86_64__)
constexpr std::uint64_t default_float_mode = 0x1f80, float_status_bits = 0x3f;
std::uint64_t float_mode() { return __builtin_ia32_stmxcsr(); }
void set_float_mode(std::uint64_t mode) { __builtin_ia32_ldmxcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
constexpr std::uint64_t default_float_mode = 0, float_status_bits = 0;
std::uint64_t float_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
constexpr std::uint64_t default_float_mode = 0, float_status_bits = 0;
std::uint64_t float_mode() { return 0; }
void set_float_mode(std::uint64_t /*mode*/) {}
#endif

}  // namespace

GroupLimits group_limits(const std::string& membership, const std::string& root) {
  GroupLimits limits;
  std::istringstream lines(membership);
  for (std::string line; std::getline(lines, line);) {  // "0::/a/b", or "3:cpu,cpuacct:/a/b".
    const std::size_t first = line.find(':'), second = line.find(':', first + 1);
    if (second == std::string::npos) continue;
    const std::string mount = root + '/' + line.substr(first + 1, second - first - 1);
    for (std::string path = line.substr(second + 1);; path.resize(path.rfind('/'))) {
      read_group(mount + path, limits);
      if (path.find('/') == std::string::npos) break;
    }
  }
  return limits;
}

void* allocate(std::size_t bytes) noexcept {
  if (bytes < smallest_mapped) return std::aligned_alloc(64, (bytes + 63) / 64 * 64);
  const std::size_t size = mapped_size(bytes);
  void* const mapping = mmap(nullptr, size + huge_page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) return nullptr;
  const std::size_t before = -reinterpret_cast<std::uintptr_t>(mapping) % huge_page;
  char* const start = static_cast<char*>(mapping) + before;
  if (before > 0) munmap(mapping, before);
  munmap(start + size, huge_page - before);
#ifdef MADV_HUGEPAGE
  // Only whole huge pages that the block fills: a partial one would be resident for nothing.
  madvise(start, bytes / huge_page * huge_page, MADV_HUGEPAGE);
#endif
  static std::atomic<std::size_t> count = 0;
  return start + count++ % stagger_count * stagger_step;
}

void release(void* address, std::size_t bytes) noexcept {
  if (bytes < smallest_mapped) {
    std::free(address);
  } else {
    munmap(static_cast<char*>(address) - reinterpret_cast<std::uintptr_t>(address) % huge_page, mapped_size(bytes));
  }
}

int process_id() { return getpid(); }

bool error_output_is_terminal() { return isatty(STDERR_FILENO) == 1; }

void around_fork(void (*before)(), void (*in_parent)(), void (*in_child)()) {
  pthread_atfork(before, in_parent, in_child);
}

DefaultFloatMode::DefaultFloatMode() : saved_(float_mode()) {
  if ((saved_ & ~float_status_bits) != default_float_mode) set_float_mode(default_float_mode);
}

DefaultFloatMode::~DefaultFloatMode() {
  if ((saved_ & ~float_status_bits) != default_float_mode) set_float_mode(saved_);
}

#ifdef __APPLE__

namespace {

std::int64_t system_number(const char* name) {
  std::int64_t number = 0;  // A narrower answer fills the low bytes.
  std::size_t size = sizeof number;
  return sysctlbyname(name, &number, &size, nullptr, 0) == 0 ? number : 0;
}

/// The linker derives an image's UUID from its content.
std::string read_build_id() {
  Dl_info image;
  if (dladdr(reinterpret_cast<const void*>(&read_build_id), &image) == 0) return "";
  const auto* const header = static_cast<const mach_header_64*>(image.dli_fbase);
  const char* at = reinterpret_cast<const char*>(header + 1);
  for (std::uint32_t i = 0; i < header->ncmds; ++i) {
    const auto* const command = reinterpret_cast<const uuid_command*>(at);
    if (command->cmd == LC_UUID) return {std::begin(command->uuid), std::end(command->uuid)};
    at += command->cmdsize;
  }
  return "";
}

}  // namespace

int usable_cores() { return static_cast<int>(std::max<std::int64_t>(system_number("hw.activecpu"), 1)); }

std::int64_t usable_memory() { return system_number("hw.memsize"); }

std::string processor_name() {
  char name[256] = {};
  std::size_t size = sizeof name - 1;
  return sysctlbyname("machdep.cpu.brand_string", name, &size, nullptr, 0) == 0 ? name : "this processor";
}

bool may_have_gpu() { return true; }

int current_processor() { return -1; }
void leave_processor(int /*processor*/) {}

void name_this_thread(const char* name) { pthread_setname_np(name); }

void* open_library(const std::string& stem, const std::string& version) {
  const std::string file = "lib" + stem + (version.empty() ? "" : "." + version) + ".dylib";
  // The loader searches neither Homebrew's folder nor, for a program of a recent SDK, /usr/local.
  for (const char* folder : {"", "/opt/homebrew/lib/", "/usr/local/lib/"}) {
    if (void* library = dlopen((folder + file).c_str(), RTLD_NOW | RTLD_LOCAL)) return library;
  }
  return nullptr;
}

void* open_framework(const std::string& name) {
  // The loader finds a system framework by its usual path, although no such file exists.
  return dlopen(("/System/Library/Frameworks/" + name + ".framework/" + name).c_str(), RTLD_NOW | RTLD_LOCAL);
}

#else

namespace {

const GroupLimits& own_limits() {
  static const GroupLimits limits = group_limits(read_text("/proc/self/cgroup"), "/sys/fs/cgroup");
  return limits;
}

std::string build_id_in(const dl_phdr_info& object, const ElfW(Phdr) & segment) {
  const char* at = reinterpret_cast<const char*>(object.dlpi_addr + segment.p_vaddr);
  const auto padded = [](std::size_t size) { return (size + 3) / 4 * 4; };
  for (const char* const end = at + segment.p_memsz; at + sizeof(ElfW(Nhdr)) <= end;) {
    ElfW(Nhdr) note;
    std::memcpy(&note, at, sizeof note);
    const char* const content = at + sizeof note + padded(note.n_namesz);
    if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == 4) return {content, note.n_descsz};
    at = content + padded(note.n_descsz);
  }
  return "";
}

int find_own_build_id(dl_phdr_info* object, std::size_t /*size*/, void* result) {
  const auto here = reinterpret_cast<std::uintptr_t>(&find_own_build_id) - object->dlpi_addr;
  const auto *const first = object->dlpi_phdr, *const last = first + object->dlpi_phnum;
  const auto holds_this_code = [&](const auto& segment) {
    return segment.p_type == PT_LOAD && here - segment.p_vaddr < segment.p_memsz;
  };
  if (std::none_of(first, last, holds_this_code)) return 0;
  for (const auto* segment = first; segment != last; ++segment) {
    if (segment->p_type == PT_NOTE) *static_cast<std::string*>(result) += build_id_in(*object, *segment);
  }
  return 1;
}

std::string read_build_id() {
  std::string found;
  dl_iterate_phdr(find_own_build_id, &found);
  return found;
}

}  // namespace

int usable_cores() {
  cpu_set_t allowed;
  int cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                  : static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN));
  tighten(cores, own_limits().cores);
  return std::max(cores, 1);
}

int current_processor() { return sched_getcpu(); }

void leave_processor(int processor) {
  cpu_set_t allowed;
  if (processor >= CPU_SETSIZE || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return;
  cpu_set_t others = allowed;
  CPU_CLR(processor, &others);
  if (sched_setaffinity(0, sizeof others, &others) == 0) sched_setaffinity(0, sizeof allowed, &allowed);
}

std::int64_t usable_memory() {
  std::int64_t bytes = std::int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE);
  tighten(bytes, own_limits().memory);
  return bytes;
}

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "this processor";
}

bool may_have_gpu() {
  // The kernel's graphics drivers, NVIDIA's, that of Windows under WSL, and the vendors' on Arm boards.
  return std::ranges::any_of(
      std::array{"/dev/dri", "/dev/nvidiactl", "/dev/dxg", "/dev/mali0", "/dev/kgsl-3d0", "/dev/nvmap", "/dev/galcore"},
      [](const char* node) { return access(node, F_OK) == 0; });
}

void name_this_thread(const char* name) { pthread_setname_np(pthread_self(), name); }

void* open_library(const std::string& stem, const std::string& version) {
  return dlopen(("lib" + stem + ".so" + (version.empty() ? "" : "." + version)).c_str(), RTLD_NOW | RTLD_LOCAL);
}

void* open_framework(const std::string& name) { return open_library(name); }

#endif

const std::string& build_id() {
  static const std::string* const id = std::make_unique<std::string>(read_build_id()).release();
  return *id;
}

}  // namespace cubelet::platform
