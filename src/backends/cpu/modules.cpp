#include "backends/cpu/modules.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "backends/cpu/cut.hpp"
#include "backends/cpu/stored.hpp"
#include "support/on_demand.hpp"

namespace cubelet::cpu {
namespace {

static_assert(scratch_alignment <= backend::allocation_alignment);

class CompiledModule : public host::Module {
 public:
  explicit CompiledModule(const Object& object) : code_(object) {
    scratch_bytes = object.scratch_bytes;
    items = object.items;
    tallies = object.tallies;
    has_cubes_along_z = !object.conditions.regrid;
  }

#ifdef __clang__
  // That check reads the bytes before a function, which JIT code need not have.
  [[clang::no_sanitize("function")]]
#endif
  void run(const backend::Launch& launch, std::int64_t begin, std::int64_t end, void* scratch,
           backend::ReportSink& sink) const override {
    Reporter reporter{sink, launch.kernel_id};
    const Dim3 count = with_axis_first(launch.cube_count, items.axis);
    const LaunchData data{launch.buffers.data(), launch.info.data(), {count.x, count.y, count.z}, report, &reporter};
    const std::int64_t width = grid_of(launch).x;
    if (end <= width) return code_.entry()(&data, begin, end, 0, 0, scratch);
    for (std::int64_t row = begin / width; begin < end; ++row) {
      const std::int64_t row_start = row * width, stop = std::min(end, row_start + width);
      code_.entry()(&data, begin - row_start, stop - row_start, row % count.y, row / count.y, scratch);
      begin = stop;
    }
  }

 private:
  struct Reporter {
    backend::ReportSink& sink;
    std::uint32_t kernel_id;
  };

  static void report(void* context, std::uint32_t message, const std::uint64_t* arguments) {
    const Reporter& reporter = *static_cast<const Reporter*>(context);
    reporter.sink.report(reporter.kernel_id, message, arguments);
  }

  LoadedObject code_;
};

/// It has conditions. A variant without one is compiled when a launch first fails that.
class TestedModule : public CompiledModule {
 public:
  TestedModule(const Object& object, ir::Kernel kernel, Target target, Use use = usual_launch)
      : CompiledModule(object),
        kernel_(std::move(kernel)),
        target_(std::move(target)),
        use_(use),
        conditions_(object.conditions) {}

  void settle(backend::Launch& launch) const override {
    launch.module = this;
    if (conditions_.are_none()) return;
    const auto& [premise, whole_pixels, regrid, in_range] = conditions_;
    const auto meets = [&](const std::optional<passes::LaunchTest>& test, Dim3 cubes) {
      return !test || test->holds(launch.info, cubes);
    };
    if (launch.grid_source != nullptr || !meets(premise, launch.cube_count)) return settle_in(general, launch);
    if (!meets(whole_pixels, launch.cube_count)) return settle_in(by_channel, launch);
    const std::optional<Dim3> cubes = regrid ? regrid->cube_count(launch.info, launch.cube_count) : launch.cube_count;
    if (!cubes) return settle_in(flat, launch);
    if (!meets(in_range, *cubes)) return settle_in(with_checks, launch);
    launch.cube_count = *cubes;
  }

 protected:
  std::unique_ptr<TestedModule> make_variant(const std::string& name, const ir::Kernel& kernel, Use use) const {
    use.small_sizes = false;
    std::unique_ptr<TestedModule> variant;
    obtain_variant(
        name, [&] { return to_bytes(compile(kernel, target_, use)); },
        [&](const std::string& binary) {
          variant = std::make_unique<TestedModule>(from_bytes(binary, kernel), kernel, target_, use);
        });
    variant->obtain_variant = [this, name](std::string_view own, const Compile& make, const Load& load) {
      obtain_variant(fmt::format("{}, {}", name, own), make, load);
    };
    return variant;
  }

  const ir::Kernel& kernel() const { return kernel_; }

 private:
  enum Fallback : std::uint8_t { general, by_channel, flat, with_checks, fallback_count };

  void settle_in(Fallback fallback, backend::Launch& launch) const {
    const auto obtain = [&] {
      constexpr const char* names[] = {"general", "by channel", "flat", "checked"};
      Use use = fallback == general ? any_launch : use_;
      use.whole_pixels = use.whole_pixels && fallback != by_channel;
      use.regrid = use.regrid && fallback != flat;
      use.in_range = use.in_range && fallback != with_checks;
      others_.put(fallback, make_variant(names[fallback], kernel_, use));
    };
    others_.get(fallback, obtain).settle(launch);
  }

  ir::Kernel kernel_;
  Target target_;
  Use use_;
  passes::Conditions conditions_;
  OnDemand<TestedModule, fallback_count> others_;
};

/// The first large launch with small sizes gets a variant with those compiled in. No other set does, so that a sweep
/// over sizes compiles no more, and a launch runs the same code each time.
class SmallSizeModule final : public TestedModule {
 public:
  SmallSizeModule(const Object& object, ir::Kernel kernel, Target target)
      : TestedModule(object, std::move(kernel), std::move(target)), sizes_(object.small_sizes) {}

  void settle(backend::Launch& launch) const override {
    const std::int64_t fewest_units = is_eager() ? 0 : items.cost < 0 ? 1 << 11 : 1 << 15;
    const bool is_large = launch.grid_source == nullptr &&
                          launch.cube_count.product() >= fewest_units / kernel().settings.cube_dim.product();
    const std::uint64_t key = is_large ? passes::key_of_small_sizes(sizes_, launch.info) : 0;
    std::uint64_t first = key_.load();
    if (key != 0 && first == 0 && key_.compare_exchange_strong(first, key)) first = key;
    if (key == 0 || key != first) return TestedModule::settle(launch);
    const auto obtain = [&] {
      const ir::Kernel known = passes::compile_in(kernel(), sizes_, key);
      variant_.put(0, make_variant(fmt::format("sizes {:x}", key), known, usual_launch));
    };
    variant_.get(0, obtain).settle(launch);
  }

 private:
  std::vector<passes::SmallSize> sizes_;
  mutable std::atomic<std::uint64_t> key_ = 0;
  OnDemand<TestedModule, 1> variant_;
};

}  // namespace

std::unique_ptr<host::Module> make_module(const Object& object, const ir::Kernel& kernel, const Target& target) {
  if (!object.small_sizes.empty()) return std::make_unique<SmallSizeModule>(object, kernel, target);
  if (!object.conditions.are_none()) return std::make_unique<TestedModule>(object, kernel, target);
  return std::make_unique<CompiledModule>(object);
}

}  // namespace cubelet::cpu
