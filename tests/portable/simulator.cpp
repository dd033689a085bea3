#include "simulator.hpp"

#include <bit>
#include <map>

#include "backends/gpu/binary.hpp"
#include "backends/gpu/reports.hpp"
#include "interpreter/interpreter.hpp"
#include "ir/verify.hpp"
#include "passes/explain/explain.hpp"
#include "runtime/device_state.hpp"
#include "runtime/host/backend.hpp"
#include "support/fail.hpp"

namespace cubelet::simulated {
namespace {

using ir::Op;
using namespace passes::portable;

Target with_words_alone() {
  Target target{.narrow_integers = false,
                .int64 = false,
                .buffers = Typing::one_type,
                .arrays = Typing::one_type,
                .guards = false,
                .integer_rules = false,
                .special_floats = false,
                .proves_uniformity = true,
                .whole_planes = true};
  target.operations.fast_fma = false;
  target.operations.remove_maths({Elem::f32, Elem::f64}).remove_atomics({Elem::f32, Elem::f64});
  target.operations.remove({Op::fma, Op::mul_high, Op::copysign}).remove({Op::min, Op::max}, {Elem::f32, Elem::f64});
  target.operations.remove({Op::popcount, Op::leading_zeros, Op::trailing_zeros, Op::reverse_bits},
                           {Elem::i8, Elem::u8, Elem::i16, Elem::u16, Elem::i64, Elem::u64});
  return target;
}

std::vector<Gpu> make_gpus() {
  std::vector<Gpu> all(5, {"", with_words_alone()});
  all[0].name = "words";
  all[0].shares_bindings = true;
  all[0].most_cubes = {2, 2, 1};

  all[1].name = "long_words";
  all[1].target.int64 = true;
  all[1].target.whole_planes = false;

  all[2].name = "bytes";
  all[2].target.narrow_integers = true;
  all[2].target.buffers = Typing::any_type;

  all[3].name = "arrays";
  all[3].target.narrow_integers = all[3].target.int64 = true;
  all[3].target.operations.add({Op::atomic_add}, {Elem::f32});
  all[3].most_cubes = {1, 3, 2};

  all[4] = {"pointers", {.guards = false, .integer_rules = false}};
  all[4].target.has_collective = [](const ir::Inst& collective) { return ir::is_integer(collective.type.elem); };
  return all;
}

/// Arguments that may overlap share a binding, as they must in WebGPU.
struct Binder {
  Binder(const Gpu& gpu, const ir::Kernel& kernel, std::span<const backend::Address> arguments) {
    const std::vector<std::uint32_t> buffers = kernel.memories_in(ir::Space::global);
    const auto address = [&](std::size_t i) { return std::bit_cast<std::uintptr_t>(arguments[i]); };
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      const auto shares_with = [&](std::size_t other) {
        const bool is_near = address(i) >> 30 == address(other) >> 30;
        return is_near && (gpu.shares_bindings || kernel.may_overlap(buffers[i], buffers[other]));
      };
      std::size_t first = 0;
      while (first < i && !shares_with(first)) ++first;
      if (first == i) starts.push_back(address(i));
      placements.push_back({first == i ? static_cast<std::uint32_t>(starts.size() - 1) : placements[first].binding});
      std::uintptr_t& start = starts[placements[i].binding];
      start = std::min(start, address(i)) / 16 * 16;
    }
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      offsets.push_back(static_cast<std::uint32_t>(address(i) - starts[placements[i].binding]));
      placements[i].has_offset = offsets[i] != 0;
    }
  }

  std::vector<Placement> placements;
  std::vector<std::uintptr_t> starts;
  std::vector<std::uint32_t> offsets;
};

class Module final : public host::Module {
 public:
  Module(const Gpu& gpu, const ir::Kernel& traced) : gpu_(gpu), general_(passes::optimise(traced)), assumed_(general_) {
    divisible = false;
    test_ = passes::drop_checks(assumed_);
  }

  void run(const backend::Launch& launch, std::int64_t /*begin*/, std::int64_t /*end*/, void* /*scratch*/,
           backend::ReportSink& sink) const override {
    try {
      simulated::run(gpu_, test_ && test_->holds(launch.info, launch.cube_count) ? assumed_ : general_, launch, sink);
    } catch (const Error& error) {
      sink.fail(error);
    }
  }

 private:
  const Gpu& gpu_;
  ir::Kernel general_, assumed_;
  std::optional<passes::LaunchTest> test_;
};

class Backend final : public host::Backend {
 public:
  Backend(const Gpu& gpu, int plane_dim) : host::Backend({.plane_dim = plane_dim}, 32), gpu_(gpu) {
    capabilities_.description = capabilities_.target = gpu.name;
    capabilities_.properties.max_shared_memory = 48 << 10;
  }

  std::string compile(const ir::Kernel& /*kernel*/) override { return "lowered at each launch"; }
  std::unique_ptr<backend::Module> load(const std::string& /*binary*/, const ir::Kernel& kernel) override {
    return std::make_unique<Module>(gpu_, kernel);
  }
  passes::Remarks explain(const ir::Kernel& kernel) override {
    return passes::explain_for_gpu(kernel, passes::optimise(kernel), {gpu_.target});
  }

 private:
  const Gpu& gpu_;
};

}  // namespace

const std::vector<Gpu>& gpus() {
  static const std::vector<Gpu> all = make_gpus();
  return all;
}

void run(const Gpu& gpu, const ir::Kernel& optimised, const backend::Launch& launch, backend::ReportSink& sink) {
  Binder binder(gpu, optimised, launch.buffers);
  Variant variant{needs_pieces(launch.cube_count, gpu.most_cubes)};
  if (gpu.target.buffers == Typing::one_type) {
    variant.placements = binder.placements;
  } else {
    binder.starts.clear();
    for (const backend::Address buffer : launch.buffers) binder.starts.push_back(std::bit_cast<std::uintptr_t>(buffer));
  }
  const Lowered lowered = lower(optimised, gpu.target, variant);
  ir::verify(lowered.kernel, "lower");
  if (const auto breach = find_breach(lowered, gpu.target)) fail_internal("lowering left {}", *breach);

  const Interface& interface = lowered.interface;
  std::vector<std::uint64_t> reports(interface.reports.record_words == 0 ? 0 : Interface::report_bytes / 8);
  binder.starts.push_back(std::bit_cast<std::uintptr_t>(reports.data()));
  std::vector<void*> buffers;  // One that has no binding must not be touched.
  for (const std::uint32_t memory : lowered.kernel.memories_in(ir::Space::global)) {
    const auto binding = std::ranges::find(lowered.bindings, memory);
    const bool is_bound = binding != lowered.bindings.end();
    buffers.push_back(is_bound ? std::bit_cast<void*>(binder.starts[binding - lowered.bindings.begin()]) : nullptr);
  }

  const ir::Kernel kernel = for_interpreter(lowered, gpu);
  std::vector<std::uint32_t> words(interface.parameter_words);
  for_each_piece(launch.cube_count, gpu.most_cubes, [&](const Piece& piece) {
    pack_parameters(interface, launch.info, piece, binder.offsets, words.data());
    interpreter::interpret(kernel, buffers, words.data(), piece.cubes, [](std::uint32_t, std::span<const ir::Bits> op) {
      fail_internal("a lowered kernel ran a {} that the target leaves undefined", ir::op_table[op[0]].name);
    });
  });
  if (reports.empty()) return;
  const gpu::Reporter reporter{launch.kernel_id, launch.name, interface.reports};
  reporter.hand_over(reports.data(), reports.data() + Interface::report_counter_bytes / 8, sink, gpu.name);
}

std::unique_ptr<backend::Backend> make_backend(const Gpu& gpu, int plane_dim) {
  return std::make_unique<Backend>(gpu, plane_dim);
}

Device device(const Gpu& gpu, int plane_dim) {
  static std::map<std::pair<const Gpu*, int>, Device> opened;
  if (const auto found = opened.find({&gpu, plane_dim}); found != opened.end()) return found->second;
  Config settings = config();
  settings.cache = false;
  const Device made = detail::adopt_device(gpu.name, make_backend(gpu, plane_dim), settings);
  return opened.emplace(std::pair(&gpu, plane_dim), made).first->second;
}

}  // namespace cubelet::simulated
