#include "isolate.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>
#include <system_error>

namespace cubelet::fuzz {
namespace {

/// Each outcome is its verdict as one byte, then its detail, then a zero. A failure may have damaged the process.
[[noreturn]] void serve(std::FILE* out, std::size_t first, std::size_t count, unsigned seconds_each,
                        const std::function<Outcome(std::size_t)>& work) {
  for (std::size_t i = first; i < count; ++i) {
    alarm(seconds_each);
    Outcome outcome;
    try {
      outcome = work(i);
    } catch (const std::exception& error) {
      outcome = {Verdict::error, error.what()};
    }
    std::fputc(static_cast<int>(outcome.verdict), out);
    std::fwrite(outcome.detail.c_str(), 1, std::strlen(outcome.detail.c_str()) + 1, out);
    std::fflush(out);
    if (is_failure(outcome.verdict)) break;
  }
  _exit(0);
}

void receive(std::FILE* in, std::vector<Outcome>& outcomes) {
  for (int verdict = std::fgetc(in); verdict != EOF; verdict = std::fgetc(in)) {
    Outcome& outcome = outcomes.emplace_back(Outcome{static_cast<Verdict>(verdict)});
    for (int c = std::fgetc(in); c > 0; c = std::fgetc(in)) outcome.detail += static_cast<char>(c);
  }
}

}  // namespace

std::vector<Outcome> isolated(std::size_t count, unsigned seconds_each,
                              const std::function<Outcome(std::size_t)>& work) {
  std::vector<Outcome> outcomes;
  while (outcomes.size() < count) {
    std::fflush(nullptr);
    int ends[2];
    const pid_t child = pipe(ends) == 0 ? fork() : -1;
    if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
    if (child == 0) serve(fdopen(ends[1], "w"), outcomes.size(), count, seconds_each, work);

    close(ends[1]);
    std::FILE* const in = fdopen(ends[0], "r");
    receive(in, outcomes);
    std::fclose(in);
    int status = 0;
    waitpid(child, &status, 0);
    if (status == 0 || outcomes.size() == count) continue;
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM) {
      outcomes.push_back({Verdict::hang, "no result after " + std::to_string(seconds_each) + " s"});
    } else {
      outcomes.push_back({Verdict::crash, WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "the process gave up"});
    }
  }
  return outcomes;
}

}  // namespace cubelet::fuzz
