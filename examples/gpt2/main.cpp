// Usage: gpt2 [-n TOKENS] [-8] [-i] [-c TOKENS] FOLDER PROMPT
// Continues the prompt with GPT-2, always taking the likeliest token.
//   -n  how many tokens to add at most; 0 only splits the prompt
//   -8  keeps the weights in 8 bits
//   -i  prints the numbers of the tokens rather than their text
//   -c  how many of the first tokens to check against plain loops
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>

#include "../common/options.hpp"
#include "model.hpp"
#include "plain.hpp"
#include "tokenizer.hpp"

using namespace gpt2;

namespace {

/// Reads the first half of the tokens at once and the rest one by one, as when generating.
void check(Model& model, const Rows& expected, std::span<const int> tokens) {
  const std::size_t half = (tokens.size() - 1) / 2;
  double worst = 0;
  for (std::size_t t = half; t < tokens.size(); ++t) {
    const int best = t == half ? model.start(tokens.first(t + 1)) : model.next(tokens[t]);
    const std::vector<float> got = model.logits();
    if (got.at(best) != std::ranges::max(got)) throw std::runtime_error("a token was not the likeliest");
    const auto [low, high] = std::ranges::minmax(expected[t]);
    for (std::size_t i = 0; i < got.size(); ++i) {
      const double error = std::abs(got[i] - expected[t][i]) / (high - low);
      if (!(error <= 1e-4)) {
        throw std::runtime_error("at position " + std::to_string(t) + ", logit " + std::to_string(i) + " is " +
                                 std::to_string(got[i]) + ", but plain loops give " + std::to_string(expected[t][i]));
      }
      worst = std::max(worst, error);
    }
  }
  std::fprintf(stderr, "The logits are those of plain loops, to %.1e of their range.\n", worst);
}

void run(const example::Options& options) {
  const std::size_t wanted = options.number('n', 50, 0, 1 << 24), checked = options.number('c', 4, 0, 1 << 24);
  const Folder folder(options.words[0]);
  const Tokenizer tokenizer(folder.vocabulary);
  const std::size_t positions = folder.settings.positions;
  std::vector<int> tokens = tokenizer.encode(options.words[1]);
  const auto show = [&](int token) {
    const std::string text = options.has('i') ? std::to_string(token) + " " : tokenizer.decode(token);
    std::fwrite(text.data(), 1, text.size(), stdout);
    std::fflush(stdout);
  };
  if (wanted == 0) {
    std::ranges::for_each(tokens, show);
    std::puts("");
    return;
  }
  if (tokens.empty() || tokens.size() > positions) {
    throw std::runtime_error("the prompt has " + std::to_string(tokens.size()) + " tokens, and the model takes 1 to " +
                             std::to_string(positions));
  }
  const cubelet::Device device = cubelet::Device::best();
  Model model(device, folder, options.has('8'));

  std::ranges::for_each(tokens, show);
  std::vector<std::chrono::steady_clock::time_point> times;
  while (times.size() < wanted && tokens.size() < positions) {
    tokens.push_back(times.empty() ? model.start(tokens) : model.next(tokens.back()));
    times.push_back(std::chrono::steady_clock::now());
    show(tokens.back());
    if (tokens.back() == folder.settings.last_token) break;
  }
  std::puts("");
  std::fflush(stdout);
  if (times.size() > 1) {
    const std::chrono::duration<double> each = (times.back() - times.front()) / (times.size() - 1);
    std::fprintf(stderr, "%.1f tokens a second on %s.\n", 1 / each.count(), device.name().c_str());
  }

  tokens.resize(std::min(tokens.size(), checked));
  if (checked > 0) check(model, plain_logits(folder, tokens, options.has('8') ? block_of_weights : 0), tokens);
}

}  // namespace

int main(int argc, char** argv) try {
  run({argc, argv, "n:c:8i", 2, 2, "[-n TOKENS] [-8] [-i] [-c TOKENS] FOLDER PROMPT"});
} catch (const std::exception& error) {
  std::fprintf(stderr, "gpt2: %s\n", error.what());
  return 1;
}
