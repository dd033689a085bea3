#include "emit/llvm/access.hpp"

#include <algorithm>
#include <numeric>

#include "emit/llvm/blocks.hpp"
#include "emit/llvm/windows.hpp"

namespace cubelet::cpu {
namespace {

enum SpillSlot : std::uint8_t { positions_slot, values_slot };

class Accessor {
 public:
  Accessor(Code& code, const Access& access)
      : code_(code),
        access_(access),
        count_(access.positions != nullptr ? length_of(access.positions) : static_cast<int>(access.offsets.size())),
        type_(LLVMVectorType(access.scalar, count_)),
        span_(access.offsets.empty() ? 0 : std::ranges::max(access.offsets) + 1) {}

  Ref load() {
    if (access_.positions != nullptr) return load_as_likely();
    if (access_.mask == nullptr || access_.is_private) return load_whole();
    if (has_masked_moves() && is_dense())
      return code_.shuffle(load_masked(access_.base, window_mask()), access_.offsets);
    const auto load_and_mask = [&] { return code_.zero_unless(access_.mask, load_whole()); };
    return choose(can_read_whole(), load_and_mask, [&] { return load_by_lane(); });
  }

  void store(Ref values) {
    if (access_.positions != nullptr) {
      if (access_.pattern != Likely::consecutive) {
        note(SlowPath::unknown_addresses);
        return scatter(values);
      }
      return code_.if_else(
          all_on(follow_first(1)), [&] { code_.store(values, first_address()); }, [&] { scatter(values); });
    }
    if (store_few_known(values)) return;
    if (access_.is_private && can_blend_windows()) return blend_windows(values);
    if (access_.mask == nullptr)
      return access_.bits_against_streaming != nullptr ? stream(values) : store_whole(values);

    if (is_dense() && access_.is_private) return store_whole(code_.select(access_.mask, values, load_whole()));
    const auto store_some = [&] {
      const bool masks_cost_more = has_slow_masked_moves() && access_.width * access_.scalar_bytes > 8;
      if (!is_dense() || !has_masked_moves() || masks_cost_more) return store_by_lane(values);
      look_ahead_of_masked_move(access_.base);
      code_.intrinsic("llvm.masked.store", {code_.shuffle(values, sources()), access_.base, alignment(), window_mask()},
                      {type_, code_.pointer_type()});
    };
    // AVX2's masked stores are several times slower than plain ones, most of all on AMD's processors.
    if (is_dense() && code_.target.isa == Isa::avx512) return store_some();
    code_.if_else(code_.all(access_.mask), [&] { store_whole(values); }, store_some);
  }

  /// No branches: a lane that is off has the first element or the last.
  std::vector<Ref> addresses() {
    std::vector<Ref> places;
    for (const std::int64_t offset : access_.offsets) places.push_back(address(offset));
    if (access_.positions == nullptr) return places;
    Ref readable = access_.last_position != nullptr
                       ? code_.intrinsic("llvm.umin", {access_.positions, access_.last_position})
                       : code_.zero_unless(access_.mask, access_.positions);
    for (Ref position : scalars_of(readable)) places.push_back(code_.offset(access_.base, position_type(), position));
    return places;
  }

 private:
  void note(SlowPath path) const {
    if (access_.note_slow_path) access_.note_slow_path(path);
  }
  /// A few moves for a whole gang, as for the rows of a tile, are no burden.
  void note_moves(std::size_t moves) const {
    if (moves > 2 && 2 * moves > static_cast<std::size_t>(count_)) note(SlowPath::distant_addresses);
  }
  int position_bytes() const { return access_.position_bytes != 0 ? access_.position_bytes : access_.scalar_bytes; }
  LLVMTypeRef position_type() const { return code_.integer_type(8 * position_bytes()); }
  Ref alignment() const { return code_.integer(32, position_bytes()); }
  bool is_wide() const { return access_.scalar_bytes >= 4; }
  bool has_masked_moves() const {
    return code_.target.isa == Isa::avx512 || (code_.target.isa == Isa::avx2 && is_wide());
  }
  bool has_slow_masked_moves() const { return code_.target.isa == Isa::avx2 && code_.target.is_amd(); }
  Ref address(std::int64_t offset) { return code_.offset(access_.base, access_.scalar, code_.integer(64, offset)); }
  Ref address(Ref base, Ref position) { return code_.offset(base, position_type(), code_.resize(position, 64, true)); }
  Ref first_address() { return address(access_.base, code_.extract(access_.positions, 0)); }

  template <class First, class Second>
  Ref choose(Ref condition, First first, Second second) {
    Ref result = code_.variable(LLVMConstNull(type_));
    code_.if_else(condition, [&] { code_.set(result, first()); }, [&] { code_.set(result, second()); });
    return code_.get(result);
  }

  std::vector<std::int64_t> sorted_offsets() const {
    std::vector<std::int64_t> sorted = access_.offsets;
    std::ranges::sort(sorted);
    sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
    return sorted;
  }
  /// Whether the offsets are those of one run, in some order.
  bool is_dense() const { return span_ == count_ && std::ssize(sorted_offsets()) == count_; }

  /// For each address of the span, the scalar that goes there.
  std::vector<std::int64_t> sources() const {
    std::vector<std::int64_t> scalars(count_);
    for (int i = 0; i < count_; ++i) scalars[access_.offsets[i]] = i;
    return scalars;
  }
  Ref window_mask() { return code_.to_bools(code_.shuffle(access_.mask, sources())); }

  /// Memory is protected by the page, so what shares one with a lane that is on can be read, and then dropped.
  Ref can_read_whole() {
    constexpr std::int64_t page = 4096;
    Ref start = code_.cast(LLVMPtrToInt, access_.base, code_.integer_type(64));
    Ref in_one_page = code_.compare(LLVMIntSLE, code_.binary(LLVMAnd, start, code_.integer(64, page - 1)),
                                    code_.integer(64, page - span_ * access_.scalar_bytes));
    return code_.binary(LLVMOr, code_.all(access_.mask), code_.binary(LLVMAnd, in_one_page, code_.any(access_.mask)));
  }

  /// AMD's processors foresee nothing from AVX2's masked moves, so a run of them takes twice as long from memory.
  void look_ahead_of_masked_move(Ref from) {
    constexpr int ahead = 256;
    if (!access_.is_global || !has_slow_masked_moves()) return;
    for (int byte = 0; byte < count_ * access_.scalar_bytes; byte += line_bytes)
      code_.prefetch(code_.byte_offset(from, ahead + byte), Code::Cache::first);
  }

  Ref load_masked(Ref from, Ref bools) {
    look_ahead_of_masked_move(from);
    return code_.intrinsic("llvm.masked.load", {from, alignment(), bools, LLVMConstNull(type_)},
                           {type_, code_.pointer_type()});
  }

  Ref all_on(Ref mask) { return code_.all(code_.both(access_.mask, mask)); }

  /// The lanes whose positions are where steps of this length from the first lane's lead.
  Ref follow_first(int step) {
    Ref positions = access_.positions;
    Ref steps =
        Code::integers(LLVMGetElementType(LLVMTypeOf(positions)), sequence(count_, [&](int i) { return i * step; }));
    Ref expected = code_.binary(LLVMAdd, code_.splat(code_.extract(positions, 0), count_), steps);
    return code_.to_mask(code_.compare(LLVMIntEQ, positions, expected));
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
    Ref is_short = code_.compare(LLVMIntULE, access_.likely_step, code_.integer(32, access_.scalar_bytes == 1 ? 5 : 2));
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

  /// Narrow scalars a short stride apart are nearly always widened next. If each four lie within 16 bytes, one shuffle
  /// within blocks both picks and widens them. Null if they do not.
  Ref load_into_words() {
    const int length = block_bytes / access_.scalar_bytes, in_word = length / 4;
    if (is_wide() || count_ % 4 != 0 || span_ < std::max(length, count_)) return nullptr;
    std::vector<std::int64_t> starts;
    for (int first = 0; first < count_; first += 4) {
      const auto [least, most] = std::ranges::minmax(std::span(access_.offsets).subspan(first, 4));
      if (most - least >= length) return nullptr;
      starts.push_back(std::min(least, span_ - length));
    }
    const int blocks_in_part = std::gcd(count_ / 4, code_.target.register_bytes() / block_bytes);
    std::vector<Ref> parts;
    for (int first = 0; first < count_ / 4; first += blocks_in_part) {
      std::vector<Ref> blocks;
      for (int k = 0; k < blocks_in_part; ++k)
        blocks.push_back(code_.load(LLVMVectorType(access_.scalar, length), address(starts[first + k])));
      const auto source = [&](int i) -> std::int64_t {
        const int lane = 4 * first + i / in_word;
        return i % in_word != 0 ? blocks_in_part * length
                                : i / length * length + access_.offsets[lane] - starts[lane / 4];
      };
      parts.push_back(code_.cast(LLVMBitCast,
                                 code_.shuffle(code_.concatenate(blocks), sequence(blocks_in_part * length, source)),
                                 LLVMVectorType(code_.integer_type(32), 4 * blocks_in_part)));
    }
    return code_.slice(code_.concatenate(parts), 0, count_);
  }

  /// Covers the offsets with windows of a register or less, none of which reaches past the ends, and shuffles those.
  Ref load_whole() {
    if (span_ == count_) return code_.shuffle(code_.load(type_, access_.base), access_.offsets);
    if (Ref words = load_into_words()) return code_.resize(words, 8 * access_.scalar_bytes, false);
    const std::vector<std::int64_t> needed = sorted_offsets();
    std::int64_t length = std::min<std::int64_t>(code_.target.register_bytes() / access_.scalar_bytes, span_);
    std::vector<std::int64_t> starts;
    for (;; length = (length + 1) / 2) {
      starts.clear();
      for (const std::int64_t offset : needed) {
        if (starts.empty() || offset >= starts.back() + length) starts.push_back(std::min(offset, span_ - length));
      }
      const bool is_worthwhile = std::ssize(starts) * length <= 4 * std::ssize(needed) && starts.size() < needed.size();
      if (is_worthwhile || length == 1) break;
    }
    if (length == 1) {
      note_moves(needed.size());
      Ref result = LLVMConstNull(type_);
      for (int i = 0; i < count_; ++i)
        result = code_.insert(result, i, code_.load(access_.scalar, address(access_.offsets[i])));
      return result;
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

  void stream(Ref values) {
    Ref bits = code_.binary(LLVMAnd, code_.cast(LLVMPtrToInt, access_.base, code_.integer_type(64)),
                            access_.bits_against_streaming);
    const int bytes = std::min(access_.stream_alignment, code_.target.register_bytes());
    const int length = bytes / access_.scalar_bytes;
    // Before the branch, across which LLVM would take a vector of an odd length scalar by scalar.
    std::vector<Ref> pieces;
    for (int first = 0; first < count_; first += length) pieces.push_back(code_.slice(values, first, length));
    const auto store_pieces = [&](bool streams) {
      for (std::int64_t i = 0; i < std::ssize(pieces); ++i) {
        if (streams) {
          code_.stream(pieces[i], address(i * length), bytes);
        } else {
          code_.store(pieces[i], address(i * length));
        }
      }
    };
    code_.if_else(
        code_.compare(LLVMIntEQ, bits, Code::zero_like(bits)), [&] { store_pieces(true); },
        [&] { store_pieces(false); });
  }

  /// Where it is known that only a few are on, as at the border of a tile. To blend them in would wait for the stores
  /// beside them.
  bool store_few_known(Ref values) {
    if (access_.mask == nullptr || LLVMIsConstant(access_.mask) == 0) return false;
    std::vector<int> on;
    for (int i = 0; i < count_; ++i) {
      Ref element = LLVMGetAggregateElement(access_.mask, i);
      if (element == nullptr || LLVMIsAConstantInt(element) == nullptr) return false;
      if (LLVMIsNull(element) == 0) on.push_back(i);
    }
    if (4 * std::ssize(on) > count_) return false;
    for (const int i : on) code_.store(code_.extract(values, i), address(access_.offsets[i]));
    return true;
  }

  bool can_blend_windows() const {
    const std::int64_t most = (access_.mask == nullptr ? 2 : 4) * std::int64_t{count_};
    return !is_dense() && span_ <= most && std::ssize(sorted_offsets()) == count_ &&
           (span_ + register_length()) * access_.scalar_bytes <= scratch_margin &&
           (access_.mask != nullptr || std::abs(access_.offsets[1] - access_.offsets[0]) > 1);
  }
  int register_length() const { return code_.target.register_bytes() / access_.scalar_bytes; }

  /// Reads the span a register at a time, and writes it back with the scalars in their places.
  void blend_windows(Ref values) {
    const int length = register_length();
    Ref on = access_.mask != nullptr ? access_.mask : code_.constant_vector(Elem::boolean, count_, 1);
    for (std::int64_t start = 0; start < span_; start += length) {
      const std::vector<std::int64_t> scalars = sequence(
          length, [&](int i) { return std::ranges::find(access_.offsets, start + i) - access_.offsets.begin(); });
      if (std::ranges::min(scalars) == count_) continue;
      Ref old = code_.load(LLVMVectorType(access_.scalar, length), address(start));
      code_.store(code_.select(code_.shuffle(on, scalars), code_.shuffle(values, scalars), old), address(start));
    }
  }

  /// One store for each run of consecutive addresses.
  void store_whole(Ref values) {
    std::map<std::int64_t, std::int64_t> source_at;
    for (int i = 0; i < count_; ++i) source_at[access_.offsets[i]] = i;
    std::size_t moves = 0;
    for (auto next = source_at.begin(); next != source_at.end(); ++moves) {
      const std::int64_t start = next->first;
      std::vector<std::int64_t> run;
      for (; next != source_at.end() && next->first == start + std::ssize(run); ++next) run.push_back(next->second);
      code_.store(run.size() == 1 ? code_.extract(values, static_cast<int>(run[0])) : code_.shuffle(values, run),
                  address(start));
    }
    note_moves(moves);
  }

  /// Runs `move(address, place of the value)` in a loop over the lanes that are on. Gives where the values are.
  template <class Move>
  Ref move_by_lane(Ref values, Move move) {
    const int lanes = count_ / access_.width;
    const auto of_lanes = [&](Ref of_scalars) {
      return code_.shuffle(of_scalars, sequence(lanes, [&](int lane) { return lane * access_.width; }));
    };
    Ref positions = of_lanes(access_.positions != nullptr ? access_.positions
                                                          : Code::integers(code_.integer_type(32), access_.offsets));
    LLVMTypeRef index = LLVMGetElementType(LLVMTypeOf(positions));
    Ref position_array = code_.spill(positions, positions_slot), value_array = code_.spill(values, values_slot);
    code_.for_each_lane(of_lanes(access_.mask), lanes, [&](Ref lane) {
      Ref position = code_.load(index, code_.offset(position_array, index, lane));
      move(address(access_.base, position),
           code_.offset(value_array, LLVMArrayType2(access_.scalar, access_.width), lane));
    });
    return value_array;
  }

  void copy_lane(Ref from, Ref to) { code_.store(code_.load(LLVMVectorType(access_.scalar, access_.width), from), to); }

  Ref load_by_lane() {
    return code_.load(type_, move_by_lane(LLVMConstNull(type_), [&](Ref from, Ref to) { copy_lane(from, to); }));
  }

  void store_by_lane(Ref values) {
    move_by_lane(values, [&](Ref to, Ref from) { copy_lane(from, to); });
  }

  Ref bools() {
    return access_.mask == nullptr ? LLVMConstAllOnes(LLVMVectorType(code_.integer_type(1), count_))
                                   : code_.to_bools(access_.mask);
  }

  /// The positions, widened. Leaving the vector unit is what costs most, so those of 32 bits leave in pairs.
  std::vector<Ref> scalars_of(Ref positions) {
    const bool is_signed = access_.may_be_negative;
    std::vector<Ref> scalars;
    if (access_.position_step != nullptr) {
      for (scalars = {access_.first_position}; std::ssize(scalars) < count_;)
        scalars.push_back(code_.binary(LLVMAdd, scalars.back(), access_.position_step));
      return scalars;
    }
    if (count_ % 2 != 0 || LLVMGetElementType(LLVMTypeOf(positions)) != code_.integer_type(32)) {
      for (int i = 0; i < count_; ++i) scalars.push_back(code_.resize(code_.extract(positions, i), 64, is_signed));
      return scalars;
    }
    Ref pairs = code_.cast(LLVMBitCast, positions, LLVMVectorType(code_.integer_type(64), count_ / 2));
    for (int i = 0; i < count_ / 2; ++i) {
      Ref pair = code_.opaque(code_.extract(pairs, i));
      scalars.push_back(code_.resize(code_.resize(pair, 32, false), 64, is_signed));
      scalars.push_back(code_.binary(is_signed ? LLVMAShr : LLVMLShr, pair, code_.integer(64, 32)));
    }
    return scalars;
  }

  Ref gather() {
    if (code_.target.has_quick_gathers() && is_wide()) {
      Ref pointers = code_.offset(access_.base, position_type(), access_.positions);
      return code_.intrinsic("llvm.masked.gather", {pointers, alignment(), bools(), LLVMConstNull(type_)},
                             {type_, LLVMTypeOf(pointers)});
    }
    const std::vector<Ref> places = addresses();
    Ref result = LLVMConstNull(type_);
    for (int i = 0; i < count_; ++i) result = code_.insert(result, i, code_.load(access_.scalar, places[i]));
    return code_.zero_unless(access_.mask, result);
  }

  void scatter(Ref values) {
    if (code_.target.isa == Isa::avx512 && is_wide()) {
      Ref pointers = code_.offset(access_.base, position_type(), access_.positions);
      code_.intrinsic("llvm.masked.scatter", {values, pointers, alignment(), bools()}, {type_, LLVMTypeOf(pointers)});
      return;
    }
    const auto store_all = [&] {
      const std::vector<Ref> positions = scalars_of(access_.positions);
      for (int i = 0; i < count_; ++i)
        code_.store(code_.extract(values, i), code_.offset(access_.base, position_type(), positions[i]));
    };
    if (access_.mask == nullptr) return store_all();
    code_.if_else(code_.all(access_.mask), store_all, [&] { store_by_lane(values); });
  }

  Code& code_;
  const Access& access_;
  int count_;
  LLVMTypeRef type_;
  std::int64_t span_;
};

}  // namespace

Ref emit_load(Code& code, const Access& access) { return Accessor(code, access).load(); }

std::vector<Ref> emit_addresses(Code& code, const Access& access) { return Accessor(code, access).addresses(); }

void emit_store(Code& code, const Access& access, Ref values) { Accessor(code, access).store(values); }

Ref zero_page(Code& code) {
  constexpr const char* name = "zero.page";
  if (Ref known = LLVMGetNamedGlobal(code.module, name)) return known;
  LLVMTypeRef type = LLVMArrayType2(code.integer_type(64), detail::max_width);
  Ref page = LLVMAddGlobal(code.module, type, name);
  LLVMSetInitializer(page, LLVMConstNull(type));
  LLVMSetGlobalConstant(page, 1);
  LLVMSetLinkage(page, LLVMPrivateLinkage);
  return page;
}

}  // namespace cubelet::cpu
