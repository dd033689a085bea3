// GPT-2 as plain loops over doubles, to check the device's.
#pragma once

#include <span>

#include "folder.hpp"

namespace gpt2 {

using Rows = std::vector<std::vector<double>>;

/// The logits after each token. Unless `block` is 0, the weights are first rounded to 8 bits in blocks of that size.
Rows plain_logits(const Folder& folder, std::span<const int> tokens, int block);

}  // namespace gpt2
