#include "model.hpp"

using namespace cubelet;

namespace gpt2 {
namespace {

// The number of tokens so far lives on the device, so that one recorded graph serves every position.
void lengthen(Array<int> length, I32 more) { length[0] += more; }

void embed(Array<const int> tokens, Array<const int> length, Tensor<const float> words, Tensor<const float> positions,
           Tensor<float> x) {
  Index row = absolute_pos_y(), i = absolute_pos_x();
  if_ (row < x.shape(0) && i < x.shape(1))
    x(row, i) = words(tokens[row], i) + positions(length[0] - x.shape(0) + row, i);
}

/// Both have the axes (key or value, head, position, feature).
void remember(Tensor<const float> fresh, Array<const int> length, Tensor<float> cache) {
  Index head = cube_pos_x(), row = cube_pos_y();
  for (Index i : range(unit_pos(), fresh.shape(3), cube_dim())) {
    for (int half : {0, 1}) cache(half, head, length[0] - fresh.shape(2) + row, i) = fresh(half, head, row, i);
  }
}

// What the products do with each sum, in the same kernel.
F32 keep(F32 sum) { return sum; }
F32 add_bias(F32 sum, F32 bias) { return sum + bias; }
F32 add_to_residual(F32 sum, F32 bias, F32 residual) { return sum + bias + residual; }
F32 gelu(F32 sum, F32 bias) {
  F32 x = sum + bias;
  return x * (1 + tanh(0.7978845608 * (x + 0.044715 * x * x * x))) / 2;
}

}  // namespace

template <auto Finish, class... Extras>
Buffer<float> Model::Linear::apply(const ops::Into<float>& into, const Floats& x, const Extras&... extras) const {
  return small ? ops::fused_matmul<Finish>(x, small->transposed(), extras..., into)
               : ops::fused_matmul<Finish>(x, weights.permuted({1, 0}), extras..., into);
}

Model::Model(const Device& device, const Folder& folder, bool in_8_bits) : device_(device), settings_(folder.settings) {
  const int width = settings_.width, hidden = settings_.hidden_width, heads = settings_.heads;
  const auto load = [&](const std::string& name, const Shape& shape) {
    return device.upload(folder.tensor(name, {shape.begin(), shape.end()}), shape);
  };
  const auto norm = [&](const std::string& name) {
    return Norm{load(name + ".weight", width), load(name + ".bias", width)};
  };
  const auto keep_as = [&](const Floats& weights, const Floats& bias) {
    return in_8_bits ? Linear{{}, bias, ops::quantise(weights, {ops::Code::int8, block_of_weights})}
                     : Linear{weights, bias};
  };
  const auto linear = [&](const std::string& name, int inputs, int outputs) {
    return keep_as(ops::copy(load(name + ".weight", {inputs, outputs}).permuted({1, 0})),
                   load(name + ".bias", outputs));
  };

  words_ = load("wte.weight", {settings_.vocabulary, width});
  positions_ = load("wpe.weight", {settings_.positions, width});
  for (int number = 0; number < settings_.layers; ++number) {
    const std::string name = "h." + std::to_string(number);
    layers_.push_back({norm(name + ".ln_1"), norm(name + ".ln_2"), linear(name + ".attn.c_attn", width, 3 * width),
                       linear(name + ".attn.c_proj", width, width), linear(name + ".mlp.c_fc", width, hidden),
                       linear(name + ".mlp.c_proj", hidden, width),
                       device.empty<float>({2, heads, settings_.positions, width / heads})});
  }
  last_norm_ = norm("ln_f");
  to_logits_ = keep_as(words_, {});
  logits_ = device.empty<float>({1, settings_.vocabulary});
  token_ = device.empty<int>(1);
  length_ = device.empty<int>(1);
  best_ = device.empty<std::int64_t>(1);
  step_ = device.record([&](Stream& stream) { queue(stream, token_); });
}

void Model::queue(const Stream& stream, const Buffer<int>& tokens) const {
  const std::int64_t count = tokens.size(), width = settings_.width, heads = settings_.heads;
  const auto normalised = [&](const Floats& x, const Norm& norm) {
    return ops::layer_norm(x, norm.weight, norm.bias, settings_.epsilon, stream);
  };
  const auto by_head = [&](const Floats& x) {
    return x.reshaped({count, -1, heads, width / heads}).permuted({1, 2, 0, 3});
  };

  Floats x = device_.empty<float>({count, width});
  const Floats seen = device_.empty<float>({count, width});
  stream.launch<lengthen>(Grid{.cubes = {1}, .units = {1}}, length_, count);
  stream.launch<embed>(cover(width, count), tokens, length_, words_, positions_, x);
  for (const auto& [before_attention, before_mlp, to_heads, from_heads, up, down, cache] : layers_) {
    // Queries, keys and values.
    const Floats three = by_head(to_heads.apply<add_bias>(stream, normalised(x, before_attention), to_heads.bias));
    stream.launch<remember>(Grid{.cubes = {heads, count}, .units = {64}}, three.sliced(0, 1, 3), length_, cache);
    ops::attention(three.sliced(0, 0, 1), cache.sliced(0, 0, 1), cache.sliced(0, 1, 2),
                   {.causal = true, .lengths = length_}, {stream, by_head(seen)});
    x = from_heads.apply<add_to_residual>(stream, seen, from_heads.bias, x);
    x = down.apply<add_to_residual>(stream, up.apply<gelu>(stream, normalised(x, before_mlp), up.bias), down.bias, x);
  }
  to_logits_.apply<keep>({stream, logits_}, normalised(x.sliced(0, count - 1, count), last_norm_));
  ops::argmax(logits_, -1, {stream, best_});
}

int Model::start(std::span<const int> tokens) {
  length_.write({0});
  queue(device_.stream(), device_.upload(tokens));
  return static_cast<int>(best_.download()[0]);
}

int Model::next(int token) {
  token_.write({token});
  step_->replay();
  return static_cast<int>(best_.download()[0]);
}

}  // namespace gpt2
