// The loads of a whole gang.
#include <numeric>

#include "emit/llvm/accessor.hpp"
#include "emit/llvm/blocks.hpp"
#include "emit/llvm/gathers.hpp"
#include "emit/llvm/permutes.hpp"
#include "emit/llvm/windows.hpp"

namespace cubelet::cpu {
namespace {

class Loader : Accessor {
 public:
  using Accessor::Accessor;

  Ref load() {
    if (access_.positions != nullptr) return load_as_likely();
    if (access_.mask == nullptr || access_.is_private) return load_whole();
    if (has_masked_moves() && is_dense())
      return code_.shuffle(load_masked(access_.base, code_.to_bools(code_.shuffle(access_.mask, sources()))),
                           access_.offsets);
    if (const std::vector<int> on = known_lanes_on(); !on.empty()) return load_only(on);
    const auto load_and_mask = [&] { return code_.zero_unless(access_.mask, load_whole()); };
    return choose(can_read_whole(), load_and_mask, [&] { return load_by_lane(); });
  }

 private:
  template <class First, class Second>
  Ref choose(Ref condition, First first, Second second) {
    Ref result = code_.variable(LLVMConstNull(type_));
    code_.if_else(condition, [&] { code_.set(result, first()); }, [&] { code_.set(result, second()); });
    return code_.get(result);
  }

  /// The other scalars repeat the lowest of these.
  Ref load_only(const std::vector<int>& on) {
    const auto offset_of = [&](int i) { return access_.offsets[i]; };
    const std::int64_t least = offset_of(std::ranges::min(on, {}, offset_of));
    Access some = access_;
    some.base = address(least);
    some.mask = nullptr;
    std::ranges::fill(some.offsets, 0);
    for (const int i : on) some.offsets[i] = offset_of(i) - least;
    return code_.zero_unless(access_.mask, Loader(code_, some).load_whole());
  }

  /// Memory is protected by the page, so what shares one with a lane that is on can be read, and then dropped.
  Ref can_read_whole() {
    constexpr std::int64_t page = 4096;
    Ref start = code_.cast(LLVMPtrToInt, access_.base, code_.integer_type(64));
    Ref in_one_page = code_.compare(LLVMIntSLE, code_.binary(LLVMAnd, start, code_.integer(64, page - 1)),
                                    code_.integer(64, page - span_ * access_.scalar_bytes));
    return code_.binary(LLVMOr, code_.all(access_.mask), code_.binary(LLVMAnd, in_one_page, code_.any(access_.mask)));
  }

  Ref load_masked(Ref from, Ref bools) {
    look_ahead_of_masked_move(from);
    return code_.intrinsic("llvm.masked.load", {from, alignment(), bools, LLVMConstNull(type_)},
                           {type_, code_.pointer_type()});
  }

  Ref load_as_likely() {
    const auto otherwise = [&] { return load_near(); };
    if (access_.pattern == Likely::same) {
      const auto repeat = [&] { return code_.splat(code_.load(access_.scalar, first_address()), count_); };
      return choose(all_on(follow_first(0)), repeat, otherwise);
    }
    // The first lane may be off. Its position is then near one that is valid, and so has not wrapped.
    const auto load_run = [&] {
      return access_.mask == nullptr || !has_masked_moves()
                 ? code_.load(type_, first_address())
                 : load_masked(first_address(), code_.to_bools(access_.mask));
    };
    if (access_.pattern == Likely::consecutive) {
      if (access_.mask == nullptr || !has_masked_moves()) return choose(all_on(follow_first(1)), load_run, otherwise);
      return choose(code_.all(code_.binary(LLVMOr, follow_first(1), code_.invert(access_.mask))), load_run, otherwise);
    }
    if (access_.memory == nullptr || access_.likely_step != nullptr) note(SlowPath::unknown_addresses);
    if (access_.likely_step == nullptr) return load_near();
    Ref is_run = code_.compare(LLVMIntEQ, access_.likely_step, code_.integer(32, 1));
    if (!has_masked_moves()) is_run = code_.binary(LLVMAnd, is_run, code_.all(access_.mask));
    const int longest = shape_of_windows(code_.target, access_.scalar_bytes, count_).value().longest_step();
    Ref is_short = code_.compare(LLVMIntULE, access_.likely_step, code_.integer(32, longest));
    return choose(is_run, load_run, [&] { return load_near(is_short); });
  }

  /// From windows if they fit, which is tried if `is_worth_trying` is null or true.
  Ref load_near(Ref is_worth_trying = nullptr) {
    if (access_.memory == nullptr) return gather();
    Ref result = code_.variable(LLVMConstNull(type_));
    Block attempt = code_.add_block(), near = code_.add_block(), far = code_.add_block(), after = code_.add_block();
    code_.branch(is_worth_trying != nullptr ? is_worth_trying : code_.integer(1, 1), attempt, far);
    code_.resume(attempt);
    Windows windows(code_, access_);
    windows.go_unless_fit(far);
    code_.go_to(near);
    for (Block block : {near, far}) {
      code_.resume(block);
      code_.set(result, block == near ? windows.load() : gather());
      code_.go_to(after);
    }
    code_.resume(after);
    return code_.get(result);
  }

  /// Narrow scalars a short stride apart are nearly always widened next. If as many as there are words in so many bytes
  /// lie within those, one shuffle both picks and widens them. Null if they do not.
  Ref load_into_words(int bytes) {
    const int length = bytes / access_.scalar_bytes, words = bytes / 4, in_word = length / words;
    if (is_wide() || count_ % words != 0 || span_ < std::max(length, count_)) return nullptr;
    std::vector<std::int64_t> starts;
    for (int first = 0; first < count_; first += words) {
      const auto [least, most] = std::ranges::minmax(std::span(access_.offsets).subspan(first, words));
      if (most - least >= length) return nullptr;
      starts.push_back(std::min(least, span_ - length));
    }
    const int blocks_in_part = std::gcd(count_ / words, code_.target.register_bytes() / bytes);
    std::vector<Ref> parts;
    for (int first = 0; first < count_ / words; first += blocks_in_part) {
      std::vector<Ref> blocks;
      for (int k = 0; k < blocks_in_part; ++k)
        blocks.push_back(code_.load(LLVMVectorType(access_.scalar, length), address(starts[first + k])));
      const auto source = [&](int i) -> std::int64_t {
        const int lane = words * first + i / in_word;
        return i % in_word != 0 ? blocks_in_part * length
                                : i / length * length + access_.offsets[lane] - starts[lane / words];
      };
      parts.push_back(code_.cast(LLVMBitCast,
                                 code_.shuffle(code_.concatenate(blocks), sequence(blocks_in_part * length, source)),
                                 LLVMVectorType(code_.integer_type(32), words * blocks_in_part)));
    }
    return code_.slice(code_.concatenate(parts), 0, count_);
  }

  /// Covers the offsets with windows of a register or less, none of which reaches past the ends, and shuffles those.
  Ref load_whole() {
    if (span_ == count_) return code_.shuffle(code_.load(type_, access_.base), access_.offsets);
    const bool has_permutes = has_wide_permutes(code_.target, access_.scalar_bytes);
    Ref words = has_permutes ? load_into_words(code_.target.register_bytes()) : nullptr;
    if (words == nullptr) words = load_into_words(block_bytes);
    if (words != nullptr) return code_.resize(words, 8 * access_.scalar_bytes, false);
    const std::vector<std::int64_t> needed = sorted_offsets();
    std::int64_t length = std::min<std::int64_t>(code_.target.register_bytes() / access_.scalar_bytes, span_);
    const int widest_stride = access_.scalar_bytes == 1 ? 8 : 4;
    std::vector<std::int64_t> starts;
    for (;; length = (length + 1) / 2) {
      starts.clear();
      for (const std::int64_t offset : needed) {
        if (starts.empty() || offset >= starts.back() + length) starts.push_back(std::min(offset, span_ - length));
      }
      const bool is_worthwhile =
          std::ssize(starts) * length <= widest_stride * std::ssize(needed) && starts.size() < needed.size();
      if (is_worthwhile || length == 1) break;
    }
    if (length == 1) {
      note_moves(needed.size());
      return load_each(code_, access_.scalar, addresses());
    }
    std::vector<Ref> windows;
    for (const std::int64_t start : starts)
      windows.push_back(code_.load(LLVMVectorType(access_.scalar, length), address(start)));
    return pick(windows, sequence(count_, [&](int i) {
                  const auto window = std::ranges::upper_bound(starts, access_.offsets[i]) - starts.begin() - 1;
                  return window * length + access_.offsets[i] - starts[window];
                }));
  }

  /// The scalars at these positions of the windows laid end to end. LLVM is slow to compile one wide shuffle, so each
  /// register of the result is made from only the windows that it needs.
  Ref pick(const std::vector<Ref>& windows, const std::vector<std::int64_t>& positions) {
    const int length = length_of(windows[0]),
              part = std::gcd(count_, code_.target.register_bytes() / access_.scalar_bytes);
    std::vector<Ref> parts;
    for (int first = 0; first < count_; first += part) {
      std::vector<Ref> needed;
      const std::vector<std::int64_t> renumbered = sequence(part, [&](int i) {
        Ref window = windows[positions[first + i] / length];
        if (std::ranges::find(needed, window) == needed.end()) needed.push_back(window);
        return (std::ranges::find(needed, window) - needed.begin()) * length + positions[first + i] % length;
      });
      parts.push_back(code_.shuffle(code_.concatenate(needed), renumbered));
    }
    return code_.slice(code_.concatenate(parts), 0, count_);
  }

  Ref load_by_lane() {
    return code_.load(type_, move_by_lane(LLVMConstNull(type_), [&](Ref from, Ref to) { copy_lane(from, to); }));
  }

  Ref gather() {
    if (code_.target.has_quick_gathers() && is_wide()) {
      Ref pointers = code_.offset(access_.base, position_type(), access_.positions);
      return code_.intrinsic("llvm.masked.gather", {pointers, alignment(), bools(), LLVMConstNull(type_)},
                             {type_, LLVMTypeOf(pointers)});
    }
    return code_.zero_unless(access_.mask, gather_by_loads(code_, access_.scalar, addresses()));
  }
};

}  // namespace

Ref emit_load(Code& code, const Access& access) { return Loader(code, access).load(); }

std::vector<Ref> emit_addresses(Code& code, const Access& access) { return Accessor(code, access).addresses(); }

Ref zero_page(Code& code) {
  constexpr const char* name = "zero.page";
  if (Ref known = LLVMGetNamedGlobal(code.module, name)) return known;
  LLVMTypeRef type = LLVMArrayType2(code.integer_type(64), zero_page_fields / 8 + detail::max_width);
  Ref page = LLVMAddGlobal(code.module, type, name);
  LLVMSetInitializer(page, LLVMConstNull(type));
  LLVMSetGlobalConstant(page, 1);
  LLVMSetLinkage(page, LLVMPrivateLinkage);
  return page;
}

}  // namespace cubelet::cpu
