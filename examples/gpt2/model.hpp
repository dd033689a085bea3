// GPT-2 on a device.
#pragma once

#include <cubelet/cubelet.hpp>
#include <cubelet/ops.hpp>
#include <optional>

#include "folder.hpp"

namespace gpt2 {

/// So many 8-bit weights of a row share a scale.
inline constexpr int block_of_weights = 32;

class Model {
 public:
  Model(const cubelet::Device& device, const Folder& folder, bool in_8_bits);

  /// Forgets all that it has read, reads these tokens at once, and gives the likeliest to follow.
  int start(std::span<const int> tokens);
  /// Reads one more token by replaying a graph, and gives the likeliest to follow. It must have a position left.
  int next(int token);
  /// The score of each token, of which the last call gave the best.
  std::vector<float> logits() const { return logits_.download(); }

 private:
  using Floats = cubelet::Buffer<float>;
  struct Norm {
    Floats weight, bias;
  };
  /// The weights have a row for each output, and are kept in one of the two forms.
  struct Linear {
    Floats weights, bias;
    std::optional<cubelet::ops::Quantised> small = {};

    template <auto Finish, class... Extras>
    Floats apply(const cubelet::ops::Into<float>& into, const Floats& x, const Extras&... extras) const;
  };
  struct Layer {
    Norm before_attention, before_mlp;
    Linear to_heads, from_heads, up, down;
    Floats cache;  ///< Keys and then values, by head, position and feature.
  };

  void queue(const cubelet::Stream& stream, const cubelet::Buffer<int>& tokens) const;

  cubelet::Device device_;
  Settings settings_;
  Floats words_, positions_, logits_;
  std::vector<Layer> layers_;
  Norm last_norm_;
  Linear to_logits_;
  cubelet::Buffer<int> token_, length_;
  cubelet::Buffer<std::int64_t> best_;
  std::optional<cubelet::Graph> step_;
};

}  // namespace gpt2
