// A command line, by POSIX's getopt.
#pragma once

#include <unistd.h>

#include <cstdlib>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace example {

class Options {
 public:
  /// In `letters`, a colon follows each option that takes a value.
  Options(int argc, char** argv, const char* letters, int fewest_words, int most_words, const std::string& usage) {
    for (int letter; (letter = getopt(argc, argv, letters)) != -1;) values_[letter] = optarg != nullptr ? optarg : "";
    words.assign(argv + optind, argv + argc);
    if (has('?') || std::ssize(words) < fewest_words || std::ssize(words) > most_words)
      throw std::runtime_error("the arguments are " + usage);
  }

  bool has(char letter) const { return values_.contains(letter); }

  int number(char letter, int otherwise, int least, int most) const {
    if (!has(letter)) return otherwise;
    const std::string& text = values_.at(letter);
    char* end = nullptr;
    const long value = std::strtol(text.c_str(), &end, 10);
    if (!text.empty() && *end == 0 && value >= least && value <= most) return static_cast<int>(value);
    throw std::runtime_error(std::string{'-', letter} + " takes a number from " + std::to_string(least) + " to " +
                             std::to_string(most) + ", not \"" + text + "\"");
  }

  std::vector<std::string> words;  ///< What is no option.

 private:
  std::map<int, std::string> values_;
};

}  // namespace example
