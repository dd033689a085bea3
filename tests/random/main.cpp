// Compares random programs on a device with the interpreter. docs/testing.md says how to use it.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <fstream>
#include <map>
#include <sstream>

#include "isolate.hpp"
#include "recorder.hpp"
#include "shrink.hpp"
#include "simulator.hpp"
#include "walker.hpp"

namespace cubelet::fuzz {
namespace {

struct Options {
  std::uint64_t seed = 1;
  std::size_t count = 200;
  int size = Generator::usual_size;
  std::vector<std::string> files, shapes;
  std::vector<int> plane_dims = {0};
  std::string compile_for, lowered_for;
  unsigned timeout = 120;
  std::size_t max_failures = 1;
  bool keep_whole = false, walks = false, structs = false, show = false, passes = false;
};

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

class Session {
 public:
  explicit Session(const Options& options) : options_(options) {}

  /// Gives the exit status.
  int run() {
    constexpr std::size_t batch = 50;  // Kernels stay loaded, so each batch gets a fresh process.
    const std::size_t total =
        options_.files.empty() ? options_.count : options_.files.size() * options_.plane_dims.size();
    std::size_t same = 0, unsupported = 0, failed = 0;
    std::map<std::string, int> reasons;
    for (std::size_t first = 0; first < total && failed < options_.max_failures; first += batch) {
      const std::vector<Outcome> outcomes =
          isolated(std::min(batch, total - first), options_.timeout, [&](std::size_t i) {
            if (options_.show) show(program(first + i), first + i);
            return test(program(first + i), first + i);
          });
      for (std::size_t i = 0; i < outcomes.size(); ++i) {
        if (outcomes[i].verdict == Verdict::same) {
          ++same;
        } else if (outcomes[i].verdict == Verdict::unsupported) {
          ++unsupported;
          ++reasons[first_line(outcomes[i].detail)];
        } else if (failed++ < options_.max_failures) {
          explain(first + i, outcomes[i]);
        }
      }
    }
    fmt::print("{} programs {}, {} failed, and {} were skipped as unsupported.\n", same,
               options_.compile_for.empty() ? "agree" : "compile", failed, unsupported);
    for (const auto& [reason, times] : reasons) fmt::print("  {} times: {}\n", times, reason);
    return failed > 0 ? 1 : same == 0 ? 77 : 0;
  }

 private:
  const std::string& file(std::size_t number) const { return options_.files[number / options_.plane_dims.size()]; }

  Node program(std::size_t number) const {
    const std::uint64_t seed = options_.seed + number;
    if (options_.files.empty()) {
      if (options_.walks || !options_.shapes.empty())
        return Walker(seed, options_.size, options_.structs).program(options_.shapes);
      return Generator(seed, options_.size, options_.structs).program();
    }
    std::ostringstream text;
    text << std::ifstream(file(number)).rdbuf();
    return parse(text.str());
  }

  int plane_dim(std::size_t number) const {
    return options_.plane_dims[((options_.files.empty() ? options_.seed : 0) + number) % options_.plane_dims.size()];
  }

  Device device(std::size_t number) const {
    for (const simulated::Gpu& gpu : simulated::gpus()) {
      if (gpu.name == options_.lowered_for) return simulated::device(gpu, plane_dim(number));
    }
    const Device best = options_.passes ? Device::open("reference") : Device::best();
    return plane_dim(number) == 0 ? best : Device::open(best.name(), {.plane_dim = plane_dim(number)});
  }

  Outcome test(const Node& tested, std::size_t number) const {
    if (!options_.compile_for.empty()) return compile_only(tested, options_.compile_for, plane_dim(number));
    return compare(tested, device(number), options_.passes);
  }

  void show(const Node& shown, std::size_t number) const {
    std::ostringstream text;
    text << Recorder::record(shown, device(number).properties()).definition;
    fmt::print("{}\n\n{}\n", print(shown), text.str());
    std::fflush(stdout);
  }

  void explain(std::size_t number, const Outcome& outcome) const {
    const std::string name = options_.files.empty() ? fmt::format("seed {}", options_.seed + number) : file(number);
    fmt::print("{}, planes of {}: {}\n", name,
               plane_dim(number) == 0 ? "the usual width" : std::to_string(plane_dim(number)),
               options_.files.empty() ? first_line(outcome.detail) : outcome.detail);
    if (options_.keep_whole || !options_.files.empty() || outcome.verdict == Verdict::invalid) return;

    const auto is_sound = [&](const Node& tested, unsigned seconds) {
      return isolated(1, seconds, [&](std::size_t) { return check_soundness(tested); })[0].verdict == Verdict::same;
    };
    if (!is_sound(program(number), options_.timeout))
      return fmt::print("; The generator is at fault: the check device objects.\n\n");

    Outcome last = outcome;
    const Node smallest = shrink(program(number), [&](const Node& candidate) {
      // A `while` loop that has lost its step never ends, so the quick test comes first, and gets little time.
      if (!is_sound(candidate, 2)) return false;
      const Outcome trial = isolated(1, options_.timeout, [&](std::size_t) { return test(candidate, number); })[0];
      if (trial.verdict != outcome.verdict) return false;
      last = trial;
      return true;
    });
    fmt::print("; Shrunk from {}: {}\n{}\n\n", name, first_line(last.detail), print(smallest));
  }

  const Options& options_;
};

}  // namespace
}  // namespace cubelet::fuzz

int main(int argc, char** argv) {
  cubelet::fuzz::Options options;
  CLI::App app("Runs random programs on the device that CUBELET_DEVICE names, and compares with the interpreter.");
  app.add_option("--seed", options.seed, "The first program's seed; each next program has the next");
  app.add_option("--count", options.count, "How many programs");
  app.add_option("--size", options.size, "The most statements in a program; small ones compile sooner")
      ->check(CLI::PositiveNumber);
  app.add_option("--planes", options.plane_dims, "Plane widths to take turns, as in 4,16; 0 is the device's own")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--timeout", options.timeout, "Seconds after which a program counts as hanging");
  app.add_option("--max-failures", options.max_failures, "Stop after this many");
  app.add_flag("--walks", options.walks, "Programs in the shapes of real kernels, such as stencils and searches");
  app.add_option("--shapes", options.shapes, "Only the walks of these shapes, as in layers,tree")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember(cubelet::fuzz::Walker::shape_names()));
  app.add_flag("--structs", options.structs, "Give every program structs, and not only some");
  app.add_flag("--no-shrink", options.keep_whole, "Only list the failures");
  app.add_flag("--passes", options.passes, "Instead of a device, interpret what the passes for a GPU give");
  std::vector<std::string> gpus;
  for (const cubelet::simulated::Gpu& gpu : cubelet::simulated::gpus()) gpus.push_back(gpu.name);
  app.add_option("--lowered-for", options.lowered_for, "Instead of a device, interpret what this weak GPU is given")
      ->check(CLI::IsMember(gpus));
  app.add_option("--compile-for", options.compile_for, "Instead of running, only compile for this CPU target");
  app.add_flag("--show", options.show, "Print each program and its IR");
  app.add_option("files", options.files, "Saved programs to run instead")->check(CLI::ExistingFile);
  CLI11_PARSE(app, argc, argv);
  return cubelet::fuzz::Session(options).run();
}
