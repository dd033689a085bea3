#include "tokenizer.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <memory>
#include <stdexcept>

namespace gpt2 {
namespace {

/// No token reaches across words: contractions, and runs of letters, of digits, of other signs or of space.
std::vector<std::string_view> words_of(std::string_view text) {
  // PCRE2's \s has one character more than Unicode's White_Space.
  const char* const pattern = R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\p{White_Space}\p{L}\p{N}]+)"
                              R"(|\p{White_Space}+(?!\P{White_Space})|\p{White_Space}+)";
  int status = 0;
  std::size_t at = 0;
  const std::unique_ptr<pcre2_code, void (*)(pcre2_code*)> code(
      pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern), PCRE2_ZERO_TERMINATED, PCRE2_UTF, &status, &at, nullptr),
      pcre2_code_free);
  if (!code) throw std::runtime_error("the tokenizer needs PCRE2 10.40 or later, with Unicode");
  const std::unique_ptr<pcre2_match_data, void (*)(pcre2_match_data*)> match(pcre2_match_data_create(1, nullptr),
                                                                             pcre2_match_data_free);
  std::vector<std::string_view> words;
  for (at = 0; at < text.size(); at += words.back().size()) {
    status = pcre2_match(code.get(), reinterpret_cast<PCRE2_SPTR>(text.data()), text.size(), at,
                         PCRE2_ANCHORED | (at > 0 ? PCRE2_NO_UTF_CHECK : 0), match.get(), nullptr);
    if (status < 0) {
      PCRE2_UCHAR why[256] = {};
      pcre2_get_error_message(status, why, sizeof why);
      throw std::runtime_error(std::string("cannot split the prompt into words: ") + reinterpret_cast<char*>(why));
    }
    words.push_back(text.substr(at, pcre2_get_ovector_pointer(match.get())[1] - at));
  }
  return words;
}

}  // namespace

Tokenizer::Tokenizer(const Vocabulary& vocabulary) : vocabulary_(vocabulary) {
  // A byte that is visible in Latin-1 is spelt as that character, and the others as U+0100 and those after it.
  std::unordered_map<std::string, char> byte_of;
  for (int byte = 0, spare = 256; byte < 256; ++byte) {
    const int point = (byte > 32 && byte < 127) || (byte > 160 && byte != 173) ? byte : spare++;
    letters_[byte] =
        point < 128 ? std::string{char(point)} : std::string{char(0xc0 | point >> 6), char(0x80 | (point & 63))};
    byte_of[letters_[byte]] = char(byte);
  }
  for (const auto& [spelling, token] : vocabulary.tokens) {
    for (std::size_t at = 0, length = 0; at < spelling.size(); at += length) {
      length = (spelling[at] & 0x80) != 0 ? 2 : 1;
      const auto found = byte_of.find(spelling.substr(at, length));
      bytes_[token] += found != byte_of.end() ? found->second : '?';
    }
  }
  for (const auto& [text, token] : vocabulary.special_tokens) bytes_[token] = text;
  for (std::size_t rank = 0; rank < vocabulary.merges.size(); ++rank) ranks_.emplace(vocabulary.merges[rank], rank);
}

std::vector<int> Tokenizer::encode(std::string_view text) const {
  std::vector<int> tokens;
  while (true) {
    std::size_t end = text.size(), skipped = 0;
    int special = -1;
    for (const auto& [name, token] : vocabulary_.special_tokens) {
      if (const std::size_t at = text.find(name); at <= end) end = at, skipped = name.size(), special = token;
    }
    for (const std::string_view word : words_of(text.substr(0, end))) encode_word(word, tokens);
    if (special < 0) return tokens;
    tokens.push_back(special);
    text.remove_prefix(end + skipped);
  }
}

// Starts from single bytes, and joins the most frequent pair of neighbours until the vocabulary knows none.
void Tokenizer::encode_word(std::string_view word, std::vector<int>& tokens) const {
  std::vector<std::string> parts;
  for (const unsigned char byte : word) parts.push_back(letters_[byte]);
  while (true) {
    std::size_t best = 0, best_rank = SIZE_MAX;
    for (std::size_t i = 1; i < parts.size(); ++i) {
      const auto found = ranks_.find(parts[i - 1] + " " + parts[i]);
      if (found != ranks_.end() && found->second < best_rank) best = i, best_rank = found->second;
    }
    if (best == 0) break;
    parts[best - 1] += parts[best];
    parts.erase(parts.begin() + static_cast<std::ptrdiff_t>(best));
  }
  for (const std::string& part : parts) {
    const auto found = vocabulary_.tokens.find(part);
    if (found == vocabulary_.tokens.end()) throw std::runtime_error("tokenizer.json lacks the token \"" + part + "\"");
    tokens.push_back(found->second);
  }
}

std::string Tokenizer::decode(int token) const { return bytes_.contains(token) ? bytes_.at(token) : ""; }

}  // namespace gpt2
