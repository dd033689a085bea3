#include "folder.hpp"

#include <cubelet/core/half.hpp>
#include <filesystem>
#include <fstream>
#include <nlohmann/json.hpp>

namespace gpt2 {
namespace {

using nlohmann::json, std::to_string;

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

/// Gives `read(file)`, and puts the path before any error.
template <class Read>
auto with_file(const std::string& path, Read read) try {
  std::ifstream file(path, std::ios::binary);
  require(file && std::filesystem::is_regular_file(path), "there is no such file to read");
  return read(file);
} catch (const std::exception& error) {
  throw std::runtime_error(path + ": " + error.what());
}

Settings read_settings(std::istream& file) {
  const json config = json::parse(file);
  require(config.is_object() && config.contains("model_type"), "it names no model_type");
  const json supported = {{"model_type", "gpt2"},
                          {"activation_function", "gelu_new"},
                          {"scale_attn_weights", true},
                          {"scale_attn_by_inverse_layer_idx", false},
                          {"tie_word_embeddings", true}};
  for (const auto& [key, value] : supported.items()) {
    const json given = config.value(key, value);
    require(given == value, key + " is " + given.dump() + ", but this program runs only " + value.dump());
  }
  const auto size = [&](const std::string& key) {
    const json given = config.value(key, json());
    require(given.is_number_integer() && given > 0 && given < 1 << 24,
            key + " is " + given.dump() + ", which is no size");
    return given.get<int>();
  };
  const int width = size("n_embd"), heads = size("n_head");
  require(width % heads == 0, "n_embd is no multiple of n_head");
  return {.layers = size("n_layer"),
          .heads = heads,
          .width = width,
          .hidden_width = config.value("n_inner", json()).is_null() ? 4 * width : size("n_inner"),
          .positions = size("n_positions"),
          .vocabulary = size("vocab_size"),
          .last_token = config.value("eos_token_id", 50256),
          .epsilon = config.value("layer_norm_epsilon", 1e-5)};
}

Vocabulary read_vocabulary(std::istream& file, int size) {
  json tokenizer = json::parse(file);
  json &model = tokenizer["model"], &splitter = tokenizer["pre_tokenizer"];
  require(model["merges"].is_array() && splitter["type"] == "ByteLevel" && splitter["add_prefix_space"] != true &&
              tokenizer["normalizer"].is_null(),
          "it is not GPT-2's byte-level BPE tokenizer");
  Vocabulary vocabulary;
  model["vocab"].get_to(vocabulary.tokens);
  for (const json& token : tokenizer["added_tokens"]) vocabulary.special_tokens[token.at("content")] = token.at("id");
  for (const json& merge : model["merges"]) {
    vocabulary.merges.push_back(merge.is_string()
                                    ? merge.get<std::string>()
                                    : merge.at(0).get<std::string>() + " " + merge.at(1).get<std::string>());
  }
  for (const auto* tokens : {&vocabulary.tokens, &vocabulary.special_tokens}) {
    for (const auto& [text, id] : *tokens) {
      if (text.empty() || id < 0 || id >= size)
        require(false, "\"" + text + "\" is token " + to_string(id) + ", but the model has " + to_string(size));
    }
  }
  return vocabulary;
}

/// The file is little-endian, as is every machine that Cubelet runs on.
template <class T>
std::vector<T> read_values(std::istream& file, std::size_t count) {
  std::vector<T> values(count);
  require(file.read(reinterpret_cast<char*>(values.data()), count * sizeof(T)).good(), "it is truncated");
  return values;
}

}  // namespace

Folder::Folder(const std::string& path)
    : settings(with_file(path + "/config.json", read_settings)),
      vocabulary(with_file(path + "/tokenizer.json",
                           [&](std::istream& file) { return read_vocabulary(file, settings.vocabulary); })),
      weights_path_(path + "/model.safetensors") {
  read_entries();
}

// The file is a length, that many bytes of JSON, and the values that the JSON points into.
void Folder::read_entries() {
  with_file(weights_path_, [&](std::istream& file) {
    const std::uint64_t size = std::filesystem::file_size(weights_path_),
                        length = read_values<std::uint64_t>(file, 1)[0];
    require(length <= 100'000'000 && (size == 8 || file.peek() == '{'), "it is not a safetensors file");
    const json header = json::parse(read_values<char>(file, length));
    for (const auto& [name, about] : header.items()) {
      if (name == "__metadata__") continue;
      const auto [begin, end] = about.at("data_offsets").get<std::pair<std::uint64_t, std::uint64_t>>();
      require(begin <= end, name + " ends before it begins");
      require(end <= size - 8 - length, "it is truncated: it has " + to_string(size) + " bytes, and " + name +
                                            " ends at " + to_string(8 + length + end));
      const std::string prefix = "transformer.";
      entries_[name.substr(name.starts_with(prefix) ? prefix.size() : 0)] = {about.at("dtype"), about.at("shape"),
                                                                             8 + length + begin, 8 + length + end};
    }
  });
}

std::vector<float> Folder::tensor(const std::string& name, const std::vector<std::int64_t>& shape) const {
  return with_file(weights_path_, [&](std::istream& file) {
    require(entries_.contains(name), "it has no tensor " + name + ", so it is not the model of config.json");
    const auto& [type, stored_shape, begin, end] = entries_.at(name);
    require(stored_shape == shape,
            name + " has the shape " + json(stored_shape).dump() + ", but config.json asks for " + json(shape).dump());
    require(type == "F32" || type == "F16" || type == "BF16", name + " holds " + type + ", not F32, F16 or BF16");
    std::size_t count = 1;
    for (const std::int64_t size : shape) count *= size;
    require(end - begin == count * (type == "F32" ? 4 : 2),
            name + " has " + to_string(end - begin) + " bytes for " + to_string(count) + " of " + type);
    file.seekg(static_cast<std::streamoff>(begin));
    const auto widened = [](const auto& halves) { return std::vector<float>(halves.begin(), halves.end()); };
    return type == "F32"   ? read_values<float>(file, count)
           : type == "F16" ? widened(read_values<cubelet::f16>(file, count))
                           : widened(read_values<cubelet::bf16>(file, count));
  });
}

}  // namespace gpt2
