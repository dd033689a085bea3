// A profile as a table, or in Chrome's trace event format, which Perfetto opens.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "runtime/profile.hpp"

namespace cubelet::detail {
namespace {

void print_table(const Profile& profile) {
  std::vector<std::pair<std::string, Profile::Totals>> rows(profile.totals.begin(), profile.totals.end());
  if (rows.empty()) return;
  std::ranges::sort(rows, std::greater(), [](const auto& row) { return row.second.seconds; });
  std::size_t width = std::string_view("kernel").size();
  for (const auto& row : rows) width = std::max(width, row.first.size());
  std::string text = fmt::format("Profile of {}\n{:{}}  {:>10}  {:>12}  {:>12}  {:>12}\n", profile.device, "kernel",
                                 width, "launches", "total ms", "mean us", "compile ms");
  for (const auto& [name, sums] : rows) {
    text += fmt::format("{:{}}  {:10}  {:12.3f}  {:12.3f}  {:12.3f}\n", name, width, sums.launches, sums.seconds * 1e3,
                        sums.seconds * 1e6 / static_cast<double>(std::max<std::int64_t>(sums.launches, 1)),
                        sums.compile_seconds * 1e3);
  }
  std::fputs(text.c_str(), stderr);
}

/// Written event by event, since a document of a million would take a gigabyte.
class TraceFile {
 public:
  explicit TraceFile(const std::string& path) : out_(path) { out_ << "{\"traceEvents\": ["; }

  /// A device is a process, and a stream a thread. Compilations may overlap, so they take as many threads as they need.
  void add(const Profile& profile) {
    ++process_;
    name_track("process_name", 0, profile.device);
    std::set<int> named;
    std::vector<double> compiler_ends;
    for (const Profile::Span& span : profile.spans) {
      const bool is_compilation = span.track == Profile::compiler_track;
      int number = span.track;
      if (is_compilation) {
        number = static_cast<int>(std::ranges::find_if(compiler_ends, [&](double end) { return end <= span.start; }) -
                                  compiler_ends.begin());
        compiler_ends.resize(std::max<std::size_t>(compiler_ends.size(), number + 1));
        compiler_ends[number] = span.start + span.seconds;
      }
      const int thread = process_ * 1'000'000 + 2 * number + (is_compilation ? 2 : 1);
      const char* const category = is_compilation ? "compiler" : "stream";
      if (named.insert(thread).second) name_track("thread_name", thread, fmt::format("{} {}", category, number));
      write({{"ph", "X"},
             {"name", *span.name},
             {"cat", is_compilation ? "compile" : "launch"},
             {"pid", process_},
             {"tid", thread},
             {"ts", span.start * 1e6},
             {"dur", span.seconds * 1e6}});
    }
  }

  bool finish() {
    out_ << "\n]}\n";
    out_.close();
    return out_.good();
  }

 private:
  void name_track(const char* what, int thread, const std::string& name) {
    write({{"ph", "M"}, {"name", what}, {"pid", process_}, {"tid", thread}, {"args", {{"name", name}}}});
  }
  void write(const nlohmann::json& event) {
    out_ << std::exchange(separator_, ",\n") << event.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }

  std::ofstream out_;
  const char* separator_ = "\n";
  int process_ = 0;
};

}  // namespace

void publish(const std::vector<Profile*>& profiles) {
  std::map<std::string, TraceFile> files;
  for (Profile* profile : profiles) {
    const std::lock_guard lock(profile->mutex);
    if (profile->target == "1") {
      print_table(*profile);
      continue;
    }
    files.try_emplace(profile->target, profile->target).first->second.add(*profile);
    if (profile->spans_left_out > 0) {
      fmt::print(stderr, "cubelet: the trace holds the first {} launches of {}, and leaves out {}.\n",
                 Profile::max_spans, profile->device, profile->spans_left_out);
    }
  }
  for (auto& [path, file] : files) {
    if (!file.finish()) fmt::print(stderr, "cubelet: the profile cannot be written to {}.\n", path);
  }
}

}  // namespace cubelet::detail
