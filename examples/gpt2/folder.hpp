// A model's folder as Hugging Face lays it out: config.json, tokenizer.json and model.safetensors.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace gpt2 {

struct Settings {
  int layers, heads, width, hidden_width, positions, vocabulary, last_token;
  double epsilon;
};

struct Vocabulary {
  std::map<std::string, int> tokens, special_tokens;
  std::vector<std::string> merges;  ///< Two tokens with a space between them, the most frequent first.
};

/// Whatever is wrong with a file is a `std::runtime_error` that names it.
class Folder {
 public:
  explicit Folder(const std::string& path);

  /// The values of a tensor, which must have this shape.
  std::vector<float> tensor(const std::string& name, const std::vector<std::int64_t>& shape) const;

  Settings settings;
  Vocabulary vocabulary;

 private:
  struct Entry {
    std::string type;
    std::vector<std::int64_t> shape;
    std::uint64_t begin, end;  ///< In the file.
  };

  void read_entries();

  std::string weights_path_;
  std::map<std::string, Entry> entries_;
};

}  // namespace gpt2
