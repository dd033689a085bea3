#include "compare.hpp"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <deque>
#include <utility>

#include "backends/cpu/compile.hpp"
#include "codegen/definition.hpp"
#include "random.hpp"
#include "subnormals.hpp"
#include "through_passes.hpp"

namespace cubelet::fuzz {
namespace {

/// Where a stray access shows: in margins around each buffer, which are compared too, or by a fault at one end.
enum class Placement : std::uint8_t { between_margins, after_fence, before_fence };

/// Elements in the margin after a buffer.
constexpr std::int64_t tail = 40;

/// Host memory between two pages that cannot be touched.
class Fenced {
 public:
  Fenced(std::size_t bytes, Placement placement) {
    const std::size_t page = sysconf(_SC_PAGESIZE), usable = (bytes / page + 1) * page;
    size_ = usable + 2 * page;
    pages_ = mmap(nullptr, size_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages_ == MAP_FAILED) throw std::bad_alloc();
    address = static_cast<std::byte*>(pages_) + page;
    mprotect(address, usable, PROT_READ | PROT_WRITE);
    if (placement == Placement::before_fence) address += usable - bytes;
  }
  Fenced(const Fenced&) = delete;
  Fenced& operator=(const Fenced&) = delete;
  ~Fenced() { munmap(pages_, size_); }

  std::byte* address;

 private:
  void* pages_;
  std::size_t size_;
};

using Bytes = std::vector<std::byte>;

struct Result {
  std::vector<Bytes> allocations;  ///< By buffer, margins included.
  std::string report;              ///< Of a failed assertion, or of validate mode.
};

std::int64_t span_of(const BufferPlan& plan) {
  std::int64_t last = 0;
  for (int axis = 0; axis < plan.shape.rank(); ++axis) {
    if (plan.shape[axis] == 0) return 0;
    last += (plan.shape[axis] - 1) * plan.strides[axis];
  }
  return last + 1;
}

std::size_t element_bytes(const BufferPlan& plan) {
  return plan.type.is_void() ? layout_of(plan.struct_number).size : ir::size_of(plan.type);
}

/// They cover every byte of an element.
std::vector<Field> scalars_of(const BufferPlan& plan) {
  if (plan.type.is_void()) return layout_of(plan.struct_number).fields_and_padding;
  std::vector<Field> components;
  for (std::size_t at = 0; at < element_bytes(plan); at += ir::size_of(plan.type.elem))
    components.push_back({plan.type.elem, at});
  return components;
}

Bytes initial_bytes(const BufferPlan& plan, std::uint64_t seed, std::int64_t after) {
  Random random(seed * 1000 + plan.id);
  const std::vector<Field> scalars = scalars_of(plan);
  const std::size_t size = element_bytes(plan);
  const bool small = plan.small_integers || random.percent(30);
  Bytes bytes((plan.margin + span_of(plan) + after) * size);
  ir::Bits start = 0;
  for (std::size_t at = 0; at < bytes.size(); at += size) {
    for (const auto& [elem, offset] : scalars) {
      ir::Bits bits = small ? ir::info(Op::convert).fold(elem, Elem::u8, random.below(24), 0, 0) : random.bits(elem);
      if (plan.cycles) {
        bits = start++ % plan.limit;
      } else if (plan.limit > 0) {
        bits = plan.ascends ? std::exchange(start, start + random.below(plan.limit + 1)) : random.below(plan.limit);
      }
      if (!plan.has_subnormals) bits = flushed(elem, bits);
      std::memcpy(&bytes[at + offset], &bits, ir::size_of(elem));
    }
  }
  return bytes;
}

template <class T>
void pass(KernelLauncher& launcher, const BufferPlan& plan, const Buffer<T>& allocation) {
  const Visibility visibility = plan.writable ? Visibility::read_write : Visibility::read;
  const std::int64_t width = std::max<std::int64_t>(plan.type.width, 1);
  const Buffer<T> own = allocation.sliced(0, plan.margin * width, (plan.margin + span_of(plan)) * width);
  if (plan.is_tensor) {
    launcher.register_tensor(own.strided(plan.shape, plan.strides), visibility);
  } else if (width == 1) {
    launcher.register_array(own, visibility);
  } else if constexpr (!detail::is_record<T>) {
    launcher.register_array(own.vectorized(plan.type.width), visibility);
  }
}

Bytes download(const detail::RawBuffer& allocation) {
  Bytes bytes(allocation.layout.size * allocation.layout.element_bytes);
  allocation.download(bytes.data(), allocation.layout.size, {});
  return bytes;
}

Result run(const TracedProgram& program, const Device& device, Placement placement) {
  std::deque<Fenced> fenced;
  KernelLauncher launcher;
  std::vector<detail::RawBuffer> allocations;
  for (const BufferPlan& plan : program.buffers) {
    with_contents(plan, [&]<class T>(T /*zero*/) {
      if (plan.repeats_last) {
        allocations.push_back(allocations.back());
      } else {
        const bool has_margins = placement == Placement::between_margins;
        const Bytes bytes = initial_bytes(plan, program.data_seed, has_margins ? tail : 0);
        const std::size_t count = bytes.size() / sizeof(T);
        T* const host =
            has_margins ? nullptr : reinterpret_cast<T*>(fenced.emplace_back(bytes.size(), placement).address);
        allocations.push_back((has_margins ? device.empty<T>(count) : device.wrap(host, count)).raw());
        allocations.back().write(bytes.data(), count, {});
      }
      pass(launcher, plan, Buffer<T>(allocations.back()));
    });
  }
  for (const auto& [elem, bits] : program.scalars) {
    const auto push = [&launcher, &scalar = bits](auto value) {
      std::memcpy(static_cast<void*>(&value), &scalar, sizeof(value));
      launcher.register_scalar(value);
    };
    elem == Elem::index ? push(index_t()) : with_elem(elem, push);
  }

  Result result;
  try {
    device.launch(program.definition, Grid{program.cubes, program.definition.settings.cube_dim}, launcher);
    device.sync();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::check) throw;
    result.report = error.what();
  }
  for (const detail::RawBuffer& allocation : allocations) result.allocations.push_back(download(allocation));
  return result;
}

bool agree(const BufferPlan& plan, Elem elem, ir::Bits got, ir::Bits want) {
  if (got == want || !ir::is_float(elem)) return got == want;
  const bool got_nan = std::isnan(ir::to_double(elem, got)), want_nan = std::isnan(ir::to_double(elem, want));
  if (got_nan || want_nan) return got_nan && want_nan;
  return plan.approximate && std::max(got, want) - std::min(got, want) <= 4;
}

Outcome compare(const BufferPlan& plan, const Bytes& got, const Bytes& want) {
  if (got.empty() || std::memcmp(got.data(), want.data(), got.size()) == 0) return {};
  const std::vector<Field> scalars = scalars_of(plan);
  const std::size_t size = element_bytes(plan);
  for (std::size_t at = 0; at < got.size(); at += size) {
    for (const auto& [elem, offset] : scalars) {
      ir::Bits a = 0, b = 0;
      std::memcpy(&a, &got[at + offset], ir::size_of(elem));
      std::memcpy(&b, &want[at + offset], ir::size_of(elem));
      if (agree(plan, elem, a, b)) continue;
      return {Verdict::different, fmt::format("element {} of array {} has {} at byte {}, not {}",
                                              static_cast<std::int64_t>(at / size) - plan.margin, plan.id,
                                              ir::to_string(elem, a), offset, ir::to_string(elem, b))};
    }
  }
  return {};
}

Outcome compare(const TracedProgram& program, const Result& got, const Result& want) {
  if (got.report.empty() != want.report.empty()) {
    return {Verdict::different, fmt::format("only the {} reports: {}", got.report.empty() ? "interpreter" : "device",
                                            got.report + want.report)};
  }
  for (std::size_t buffer = 0; buffer < program.buffers.size(); ++buffer) {
    Outcome outcome = compare(program.buffers[buffer], got.allocations[buffer], want.allocations[buffer]);
    if (outcome.verdict != Verdict::same) return outcome;
  }
  return {};
}

}  // namespace

Outcome compare(const Node& program, const Device& device, bool after_passes) {
  TracedProgram traced;
  Result want;
  Placement placement = Placement::between_margins;
  try {
    traced = Recorder::record(program, device.properties());
    // LLVM 19 reads past the mask of some loads that are meant for AVX-512, when it lowers them for AVX2.
    const char* const as = std::getenv("CUBELET_TEST_CPU_AS");
    if (device.name() == "cpu" && (as == nullptr || *as == '\0'))
      placement = static_cast<Placement>(traced.data_seed % 3);
    for (BufferPlan& plan : traced.buffers) plan.margin = placement == Placement::between_margins ? plan.margin : 0;
    const Device reference = Device::open("reference", {.plane_dim = device.properties().plane_dim});
    if (device.properties().flushes_subnormals) {
      traced = with_normal_inputs(traced);
      if (!run(refusing_subnormals(traced), reference, placement).report.empty()) traced = flushing_subnormals(traced);
    }
    want = run(traced, reference, placement);
  } catch (const std::exception& error) {
    return {Verdict::invalid, error.what()};
  }
  try {
    const auto asserts = [&](const TracedProgram& test) { return !run(test, device, placement).report.empty(); };
    return compare(traced, run(after_passes ? through_passes(traced, asserts) : traced, device, placement), want);
  } catch (const Error& error) {
    return {error.kind() == ErrorKind::unsupported ? Verdict::unsupported : Verdict::error, error.what()};
  }
}

Outcome check_soundness(Node program) {
  Config settings = config();
  settings.check_range = false;
  configure(settings);
  std::erase(program.children, Node{"validate"});
  return compare(program, Device::open("check"), false);
}

Outcome compile_only([[maybe_unused]] const Node& program, [[maybe_unused]] const std::string& target,
                     [[maybe_unused]] int plane_dim) {
#ifdef CUBELET_HAS_CPU
  const cpu::Target named = cpu::named_target(target);
  TracedProgram traced;
  try {
    traced = Recorder::record(program, {.plane_dim = plane_dim == 0 ? named.plane_dim() : plane_dim});
  } catch (const std::exception& error) {
    return {Verdict::invalid, error.what()};
  }
  cpu::compile(to_ir(traced.definition), named);
  return {};
#else
  return {Verdict::unsupported};
#endif
}

}  // namespace cubelet::fuzz
