#include "ops/strategies.hpp"

#include <bit>
#include <cstdlib>
#include <cubelet/runtime/config.hpp>

namespace cubelet::library {
namespace {

std::string_view forced_plan() {
  static const char* const text = std::getenv("CUBELET_TEST_OPS");
  return text == nullptr ? "" : text;
}

Plan fitted(const Call& call, Plan plan) {
  const DeviceProperties& device = call.properties();
  plan.units = static_cast<int>(
      std::min<std::int64_t>(plan.units == 0 ? device.plane_dim : plan.units, device.max_units_per_cube));
  return plan;
}

std::string key_of(const Buffers& buffers) {
  std::string key;
  for (const AnyBuffer& buffer : buffers) {
    if (!buffer.exists()) continue;
    key += fmt::format(" {}", buffer.elem);
    for (int axis = 0; axis < buffer.rank(); ++axis) {
      key +=
          fmt::format(" {}{}", std::bit_ceil<std::uint64_t>(buffer.shape(axis)), buffer.stride(axis) == 1 ? "*" : "");
    }
  }
  return key;
}

}  // namespace

std::string_view forced_kind() { return forced_plan().substr(0, forced_plan().find(' ')); }

bool is_like_cpu(const Call& call) {
  return (forced_plan().empty() ? std::string_view(call.stream.device().name()) : forced_plan()).starts_with("cpu");
}

Strategies::Kind::Kind(const std::string& name, std::vector<Plan> all) : plans(std::move(all)), tuned("ops::" + name) {
  tuned.set_key([](const Job& job) { return key_of(job.key); });
  for (const Plan& plan : plans) {
    const std::string pipeline =
        plan.stages == 0 ? "" : fmt::format(" stages={} cluster={}", plan.stages, plan.cluster);
    tuned.add(fmt::format("units={} items={} tile={}x{}x{}{}", plan.units, plan.items, plan.rows, plan.columns,
                          plan.depth, pipeline),
              [plan](Stream& stream, const Job& job) {
                Call trial = job.call;
                trial.stream = stream;
                trial.is_on_trial = true;
                job.work(trial, fitted(trial, plan));
              });
  }
}

Strategies::Strategies(const std::string& name, std::vector<Plan> for_cpus, std::vector<Plan> for_gpus)
    : for_cpus_(name, std::move(for_cpus)), for_gpus_(name, std::move(for_gpus)) {}

void Strategies::run(const Call& call, const Buffers& key, const Work& work) const {
  static const bool tunes = config().tune_ops;
  const Kind& kind = is_like_cpu(call) ? for_cpus_ : for_gpus_;
  if (tunes && !call.is_on_trial && kind.plans.size() > 1) return kind.tuned.run(call.stream, {call, key, work});
  const std::size_t number = forced_plan() == forced_kind() ? 0 : forced_plan().back() - '0';
  work(call, fitted(call, kind.plans[number % kind.plans.size()]));
}

}  // namespace cubelet::library
