#include "plain.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace gpt2 {
namespace {

/// `weight(output, input)` gives the weights.
template <class Weight>
Rows product(const Rows& x, int outputs, int block, Weight weight) {
  const int inputs = static_cast<int>(x[0].size());
  Rows y(x.size());
  std::vector<float> row(inputs);
  for (int output = 0; output < outputs; ++output) {
    for (int input = 0; input < inputs; ++input) row[input] = weight(output, input);
    for (int first = 0; block > 0 && first < inputs; first += block) {
      const std::span part(&row[first], std::min(block, inputs - first));
      float scale = 0;
      for (const float value : part) scale = std::max(scale, std::abs(value) / 127);
      for (float& value : part) value = scale == 0 ? 0 : std::rint(value / scale) * scale;
    }
    for (std::size_t t = 0; t < x.size(); ++t)
      y[t].push_back(std::transform_reduce(row.begin(), row.end(), x[t].begin(), 0.0));
  }
  return y;
}

/// Each row holds a query, a key and a value.
Rows attention(const Rows& x, int width, int features) {
  Rows y(x.size(), std::vector<double>(width));
  for (std::size_t t = 0; t < x.size(); ++t) {
    for (int head = 0; head < width; head += features) {
      std::vector<double> scores(t + 1);
      for (std::size_t s = 0; s <= t; ++s) {
        for (int i = head; i < head + features; ++i) scores[s] += x[t][i] * x[s][width + i] / std::sqrt(features);
      }
      const double peak = std::ranges::max(scores);
      double total = 0;
      for (double& score : scores) total += score = std::exp(score - peak);
      for (std::size_t s = 0; s <= t; ++s) {
        for (int i = head; i < head + features; ++i) y[t][i] += scores[s] / total * x[s][2 * width + i];
      }
    }
  }
  return y;
}

}  // namespace

Rows plain_logits(const Folder& folder, std::span<const int> tokens, int block) {
  const Settings& settings = folder.settings;
  const int width = settings.width;
  const auto normalised = [&](Rows x, const std::string& name) {
    const std::vector weight = folder.tensor(name + ".weight", {width}), bias = folder.tensor(name + ".bias", {width});
    for (std::vector<double>& row : x) {
      const double mean = std::reduce(row.begin(), row.end()) / width;
      double variance = 0;
      for (const double value : row) variance += (value - mean) * (value - mean) / width;
      for (int i = 0; i < width; ++i)
        row[i] = (row[i] - mean) / std::sqrt(variance + settings.epsilon) * weight[i] + bias[i];
    }
    return x;
  };
  // Adds the layer's result to `onto`, if that is given.
  const auto linear = [&](const Rows& x, const std::string& name, int outputs, const Rows& onto = {}) {
    const std::vector weights = folder.tensor(name + ".weight", {std::ssize(x[0]), outputs}),
                      bias = folder.tensor(name + ".bias", {outputs});
    Rows y =
        product(x, outputs, block, [&](int output, std::size_t input) { return weights[input * outputs + output]; });
    for (std::size_t t = 0; t < y.size(); ++t) {
      for (int i = 0; i < outputs; ++i) y[t][i] += bias[i] + (onto.empty() ? 0 : onto[t][i]);
    }
    return y;
  };

  const std::vector words = folder.tensor("wte.weight", {settings.vocabulary, width}),
                    positions = folder.tensor("wpe.weight", {settings.positions, width});
  const auto word = [&](std::size_t token, int i) { return words[token * width + i]; };
  Rows x(tokens.size());
  for (std::size_t t = 0; t < x.size(); ++t) {
    for (int i = 0; i < width; ++i) x[t].push_back(double{word(tokens[t], i)} + positions[t * width + i]);
  }
  for (int layer = 0; layer < settings.layers; ++layer) {
    const std::string name = "h." + std::to_string(layer);
    const Rows three = linear(normalised(x, name + ".ln_1"), name + ".attn.c_attn", 3 * width);
    x = linear(attention(three, width, width / settings.heads), name + ".attn.c_proj", width, x);
    Rows hidden = linear(normalised(x, name + ".ln_2"), name + ".mlp.c_fc", settings.hidden_width);
    for (std::vector<double>& row : hidden) {
      for (double& h : row) h *= (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (h + 0.044715 * h * h * h))) / 2;
    }
    x = linear(hidden, name + ".mlp.c_proj", width, x);
  }
  return product(normalised(x, "ln_f"), settings.vocabulary, block, word);
}

}  // namespace gpt2
