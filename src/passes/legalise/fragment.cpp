#include "passes/legalise/fragment.hpp"

#include <memory>
#include <mutex>

#include "trace/trace.hpp"

namespace cubelet::passes::expansions {
namespace {

ir::Kernel trace_fragment(Expansion expansion, std::span<const ir::Type> operands, Variant variant) {
  trace::Trace trace({.name = "expansion", .fast_math = variant.fast_math, .fuse_multiply_add = variant.fast_fma});
  const ir::RegionId body = trace.add_region();
  trace.enter(body);
  std::vector<ir::Value> parameters;
  for (const ir::Type type : operands) {
    parameters.push_back(trace.emit(Op::param, type.elem, true, {}, parameters.size()));
    trace.fix_width(parameters.back(), type.width);
  }
  std::vector<detail::Place> places;
  for (const ir::Value parameter : parameters) places.push_back(detail::declare(trace.handle(parameter), {}));
  const ir::Value result = detail::read(expansion(places), {}).id;
  trace.leave_for(ir::Kernel::body);
  trace.builder.kernel.functions.push_back({"expansion", body, result});
  return trace.finish();
}

}  // namespace

const ir::Kernel& fragment(Expansion expansion, std::span<const ir::Type> operands, Variant variant) {
  struct Cache {
    std::mutex mutex;
    std::map<std::tuple<std::uintptr_t, int, Variant>, ir::Kernel> fragments;
  };
  // Never destroyed: another thread may be compiling while the program exits.
  static Cache& cache = *std::make_unique<Cache>().release();

  const std::lock_guard lock(cache.mutex);
  const std::tuple key(reinterpret_cast<std::uintptr_t>(expansion), int{operands[0].width}, variant);
  const auto found = cache.fragments.find(key);
  if (found != cache.fragments.end()) return found->second;
  return cache.fragments[key] = trace_fragment(expansion, operands, variant);
}

}  // namespace cubelet::passes::expansions
