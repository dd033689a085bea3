// GPT-2's byte-level byte-pair encoding.
#pragma once

#include <array>
#include <string_view>
#include <unordered_map>

#include "folder.hpp"

namespace gpt2 {

class Tokenizer {
 public:
  /// `vocabulary` must outlive it.
  explicit Tokenizer(const Vocabulary& vocabulary);

  /// `text` must be UTF-8.
  std::vector<int> encode(std::string_view text) const;
  /// A token's bytes, which may begin or end inside a character.
  std::string decode(int token) const;

 private:
  void encode_word(std::string_view word, std::vector<int>& tokens) const;

  const Vocabulary& vocabulary_;
  std::array<std::string, 256> letters_;  ///< How the vocabulary spells each byte.
  std::unordered_map<std::string, std::size_t> ranks_;
  std::unordered_map<int, std::string> bytes_;
};

}  // namespace gpt2
