// Code tuned by hand as a contestant: the loops of simd.cpp, on every core.
#include <fmt/core.h>
#include <sched.h>
#include <sys/mman.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <stdexcept>
#include <thread>

#include "harness.hpp"
#include "simd.hpp"

namespace bench {
namespace {

int core_count() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

void in_parallel(int tasks, const std::function<void(int)>& run_task) {
  std::atomic<int> next = 0;
  const auto work = [&] {
    for (int task = next++; task < tasks; task = next++) run_task(task);
  };
  std::vector<std::jthread> helpers(core_count() - 1);
  for (std::jthread& helper : helpers) helper = std::jthread(work);
  work();
}

/// In huge pages, so that the copy is as fast as a plain one can be.
std::shared_ptr<float[]> allocate(std::size_t count) {
  void* memory = std::aligned_alloc(1 << 21, count * sizeof(float));
  if (!memory) throw std::bad_alloc();
  madvise(memory, count * sizeof(float), MADV_HUGEPAGE);
  return {static_cast<float*>(memory), std::free};
}

void time_copy(const SimdLoops& loops) {
  constexpr int chunk = 1 << 18;
  const Problem problem(Kind::saxpy, Scale::full);
  const auto from = allocate(problem.n), to = allocate(problem.n);
  const std::size_t bytes = problem.n * sizeof(float);
  std::memcpy(from.get(), problem.a.data(), bytes);
  const auto run = [&] {
    in_parallel(problem.n / chunk,
                [&](int task) { loops.copy(from.get() + task * chunk, to.get() + task * chunk, chunk); });
  };
  run();
  if (std::memcmp(to.get(), problem.a.data(), bytes) != 0) throw std::runtime_error("the copy differs");
  report("saxpy", best_seconds(run), "a copy");
}

Entry prepare(const SimdLoops& loops, const Problem& problem, int interleaving) {
  const int n = problem.n;
  if (problem.kind == Kind::mandelbrot) {
    const auto counts = std::make_shared<std::vector<int>>(problem.output_size);
    const auto loop = loops.mandelbrot_row[interleaving];
    return {[=] { in_parallel(n, [&](int row) { loop(counts->data(), n, row); }); },
            [=] { return std::vector<float>(counts->begin(), counts->end()); }};
  }
  std::vector<Body> bodies(n);
  std::memcpy(bodies.data(), problem.a.data(), n * sizeof(Body));
  const auto output = std::make_shared<std::vector<float>>(problem.output_size);
  const auto loop = loops.nbody_block[interleaving];
  return {[=] { in_parallel(n / 64, [&](int block) { loop(bodies.data(), output->data(), n, block * 64); }); },
          [=] { return *output; }};
}

Contestant make_contestant() {
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) {
    throw std::runtime_error("the intrinsics need AVX2");
  }
  const SimdLoops* loops = __builtin_cpu_supports("avx512f") ? &avx512_loops : &avx2_loops;
  const auto variants = [loops](const Problem& problem) {
    std::vector<Variant> all;
    if (problem.kind != Kind::mandelbrot && problem.kind != Kind::nbody) return all;
    for (int k = 0; k < interleavings; ++k) {
      all.push_back(
          {fmt::format("{} at a time", 1 << k), [loops, k, &problem] { return prepare(*loops, problem, k); }});
    }
    return all;
  };
  return {.description = fmt::format("{} on {} threads", loops->name, core_count()),
          .variants = variants,
          .extra_items = {{"copy", [loops] { time_copy(*loops); }}}};
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) { return bench::run_items(argc, argv, bench::make_contestant); }
