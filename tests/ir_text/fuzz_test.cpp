// Damaged copies of the stored kernel. Each is refused with a line, or else reads back and goes through the passes.
// `--gtest_random_seed` with `--gtest_shuffle` picks other damage.
#include <gtest/gtest.h>

#include <cubelet/core/error.hpp>
#include <random>

#include "backends/cpu/compile.hpp"
#include "ir/parse.hpp"
#include "ir/print.hpp"
#include "ir/verify.hpp"
#include "passes/layout_shared_memory.hpp"
#include "passes/legalise/legalise.hpp"
#include "passes/passes.hpp"
#include "stored.hpp"

namespace cubelet {
namespace {

using Pieces = std::vector<std::string>;

/// Each piece keeps the separator that ends it.
Pieces split(const std::string& text, std::string_view separators) {
  Pieces pieces = {""};
  for (const char c : text) {
    pieces.back() += c;
    if (separators.find(c) != std::string_view::npos) pieces.emplace_back();
  }
  pieces.pop_back();
  return pieces;
}

std::string join(const Pieces& pieces) {
  std::string text;
  for (const std::string& piece : pieces) text += piece;
  return text;
}

class Damage {
 public:
  Damage() : random_(testing::GTEST_FLAG(shuffle) ? testing::UnitTest::GetInstance()->random_seed() : 0) {}

  std::string bytes(std::string text) {
    const std::size_t at = below(text.size());
    switch (below(4)) {
      case 0:
        return text.substr(0, at + 1);
      case 1:
        return text.erase(at, below(std::min<std::size_t>(text.size(), 30)));
      case 2:
        return text.insert(at, text.substr(below(text.size()), below(30)));
      default:
        return text.replace(at, 1, 1, static_cast<char>(below(256)));
    }
  }

  /// Keeps the syntax, so that what is wrong is left for the verifier, or is no longer wrong.
  std::string meaning(const std::string& text) {
    if (below(20) == 0) return retyped(text);
    if (below(4) == 0) {
      Pieces lines = split(text, "\n");
      const std::string moved = *lines.erase(lines.begin() + below(lines.size() - 1));
      if (below(2) == 0) lines.insert(lines.begin() + below(lines.size()), moved);
      return join(lines);
    }
    Pieces words = split(text, " \n");
    std::string& word = words[below(words.size())];
    word = word.size() > 1 ? another_like(word.substr(0, word.size() - 1)) + word.back() : word;
    return join(words);
  }

  std::ptrdiff_t below(std::size_t limit) { return static_cast<std::ptrdiff_t>(random_() % limit); }

 private:
  /// One type for another throughout, since a change in one place alone seldom passes.
  std::string retyped(const std::string& text) {
    const auto any_elem = [&] { return ir::name_of(static_cast<Elem>(below(detail::elem_count))); };
    const std::string_view from = any_elem(), to = any_elem();
    Pieces words = split(text, " \n");
    for (std::string& word : words) {
      if (word.starts_with(from)) word.replace(0, from.size(), to);
      if (word == "0xffc00001\n" || word == "0.5 " || word == "1e-45 ") word = std::string("1") + word.back();
    }
    return join(words);
  }

  std::string another_like(const std::string& word) {
    const auto any_type = [&] {
      return ir::name_of(ir::Type(static_cast<Elem>(below(detail::elem_count)), below(4) == 0 ? 2 : 1));
    };
    const auto any_op = [&] { return std::string(ir::op_table[below(ir::op_table.size())].name); };
    const Pieces numbers = {"0", "1", "-1", "2", "3", "64", "1048576", "2147483647", "-2147483648", "nan", "true"};
    if (word[0] == '%') return word.back() == ':' ? word : "%" + std::to_string(below(40));
    if (word[0] == '#')
      return "#" + (below(4) == 0 ? any_op() : below(4) == 0 ? numbers[below(8)] : std::to_string(below(5)));
    if (word[0] <= '9') return numbers[below(numbers.size())];
    for (const ir::OpInfo& op : ir::op_table) {
      if (op.name != word) continue;
      // Most other operations would have the wrong number of operands.
      for (int tries = below(2) * 200; tries > 0; --tries) {
        const ir::OpInfo& other = ir::op_table[below(ir::op_table.size())];
        if (other.rule == op.rule) return std::string(other.name);
      }
      return any_op();
    }
    return any_type() + word.substr(std::min(word.find('['), word.size()));
  }

  std::mt19937_64 random_;
};

void lower(const ir::Kernel& kernel) {
  passes::Capabilities target;
  target.remove_maths({Elem::f32, Elem::f64}).remove_arithmetic({Elem::f16, Elem::bf16});
  target.remove({ir::Op::cube_reduce, ir::Op::cube_inclusive, ir::Op::cube_exclusive, ir::Op::atomic_min});
  const ir::Kernel legal = passes::legalise(passes::make_barriers_uniform(passes::optimise(kernel)), target);
  const ir::Kernel last = passes::normalise_loops(passes::clean_up(legal));
  ir::verify(last, "the passes");
  passes::layout_shared_memory(last);
}

void compile([[maybe_unused]] const std::string& text) {
#ifdef CUBELET_HAS_CPU
  EXPECT_NO_THROW(cpu::compile(ir::parse(text), cpu::host_target())) << text;
#endif
}

/// Whether the text is accepted.
bool check(const std::string& text) {
  ir::Kernel kernel;
  try {
    kernel = ir::parse(text, "k.ir");
  } catch (const Error& error) {
    EXPECT_NE(error.kind(), ErrorKind::internal) << text;
    EXPECT_TRUE(std::string_view(error.what()).starts_with("k.ir:")) << error.what();
    return false;
  }
  const std::string printed = ir::print(kernel);
  EXPECT_EQ(ir::print(ir::parse(printed)), printed) << text;
  EXPECT_NO_THROW(lower(kernel)) << text;
  return true;
}

TEST(IrFuzz, DamagedBytesAreRefusedOrHarmless) {
  Damage damage;
  const std::string stored = stored_text();
  int refused = 0;
  for (int round = 0; round < 5000 && !HasFailure(); ++round) {
    std::string text = damage.bytes(stored);
    if (round % 2 == 0 && !text.empty()) text = damage.bytes(text);
    refused += check(text) ? 0 : 1;
  }
  EXPECT_GT(refused, 4000);
}

TEST(IrFuzz, WhateverIsAcceptedCompiles) {
  Damage damage;
  int accepted = 0;
  for (int walk = 0; walk < 60; ++walk) {
    // Each accepted change is kept, so the kernel drifts far from the stored one.
    std::string text = stored_text();
    for (int step = 0; step < 300 && !HasFailure(); ++step) {
      const std::string changed = damage.meaning(text);
      if (changed == text || !check(changed)) continue;
      text = changed;
      if (++accepted % 20 == 0) compile(text);
    }
  }
  EXPECT_GT(accepted, 1000);
}

}  // namespace
}  // namespace cubelet
