// Host twins of ldmatrix, mma and wgmma, after the PTX manual's formulas for each shape's fragments.
#include "tensor_cores.hpp"

#include "../cudalike/factors.hpp"

namespace tensor {
namespace {

using shim::added, shim::decode, shim::Type, shim::unit;
using enum shim::Type;

int own_lane() { return unit() % 32; }
void require(bool holds, const char* what) {
  if (!holds) shim::host->fault(shim::Fault::undefined, what);
}
const char* find(const char* opcode, const char* part) { return __builtin_strstr(opcode, part); }
const Word* meet(const char* opcode, Word value) { return shim::host->meet(opcode, 0xffffffff, value); }

/// What an opcode says from its shape on.
struct Variant {
  int m = 0, n = 0, k = 0;
  Type d, a, b;

  explicit Variant(const char* opcode) {
    const char* next = find(opcode, "aligned.m") + 8;
    int* const sides[] = {&m, &n, &k};
    for (int* side : sides) {
      for (++next; *next >= '0' && *next <= '9'; ++next) *side = *side * 10 + *next - '0';
    }
    if (find(next, ".row.col") == next) next += 8;
    const char* const names[] = {".f16", ".bf16", ".tf32", ".e4m3", ".e5m2", ".s8", ".u8", ".f32", ".s32"};
    constexpr int last = static_cast<int>(s32);
    Type* const types[] = {&d, &a, &b};
    for (Type* type : types) {
      int i = 0;
      while (i <= last && find(next, names[i]) != next) ++i;
      require(i <= last, "an mma has a type that the shim does not know");
      *type = static_cast<Type>(i);
      next += __builtin_strlen(names[i]);
    }
    require(d == (a == s8 || a == u8 ? s32 : f32), "an mma's sum does not suit its factors");
  }
  int bytes() const { return a == tf32 ? 4 : a <= bf16 ? 2 : 1; }
};

struct Position {
  int row, column;
};

/// Where element `i` of a thread's fragment lies. `group` is the lane over 4, and `member` the remainder.
Position in_a(const Variant& v, int group, int member, int i) {
  if (v.m == 8) return {group, member * 4 + i};
  if (v.a == tf32) return {i == 0 || i == 2 ? group : group + 8, i < 2 ? member : member + 4};
  if (v.k == 8) return {i < 2 ? group : group + 8, member * 2 + (i & 1)};
  if (v.k == 16) return {i < 2 || (i >= 4 && i < 6) ? group : group + 8, member * 2 + (i & 1) + (i < 4 ? 0 : 8)};
  return {i < 4 || (i >= 8 && i < 12) ? group : group + 8, member * 4 + (i & 3) + (i < 8 ? 0 : 16)};
}
Position in_b(const Variant& v, int group, int member, int i) {
  if (v.m == 8) return {member * 4 + i, group};
  if (v.b == tf32) return {i == 0 ? member : member + 4, group};
  if (v.k == 8) return {member * 2 + i, group};
  if (v.k == 16) return {member * 2 + (i & 1) + (i < 2 ? 0 : 8), group};
  return {member * 4 + (i & 3) + (i < 4 ? 0 : 16), group};
}
Position in_c(int group, int member, int i) { return {i < 2 ? group : group + 8, member * 2 + (i & 1)}; }

/// The first architecture with this shape and type, for those that the shim has.
int first_architecture(const Variant& v) {
  const auto is = [&](int m, int k) { return v.m == m && v.n == 8 && v.k == k; };
  if (v.d == s32) return is(8, 16) ? 750 : is(16, 32) ? 800 : 9999;
  if (v.bytes() == 1) return is(16, 32) ? 890 : 9999;
  if (v.a == f16 && is(16, 8)) return 750;
  return is(16, v.a == tf32 ? 8 : 16) ? 800 : 9999;
}

void gather(const char* opcode, Registers fragment, unsigned (&all)[32][4]) {
  for (int i = 0; i < fragment.count; ++i) {
    const Word* words = meet(opcode, fragment[i].bits);
    for (int lane = 0; lane < 32; ++lane) all[lane][i] = unsigned(words[lane]);
  }
}

/// Shared memory as the asynchronous proxy sees it: what was written since the last proxy fence is missing.
alignas(16) unsigned char proxy_view[shim::most_shared_bytes];

/// In the manual's notation, with T elements to 16 bytes and a swizzle of W times as many, the canonical layouts are:
///
///   K-major, no swizzle   ((8, m), (T, 2)) : ((T, SBO), (1, LBO))
///   K-major               ((8, m), (T, 2)) : ((W T, SBO), (1, T))
///   MN-major              ((T, W, m), (8, k)) : ((1, T, LBO), (W T, SBO))
///
/// The swizzle then acts on the address.
struct Descriptor {
  Word bits;
  bool is_transposed;

  double at(Type type, int t, int outer, int k) const {
    const auto field = [&](int first_bit) { return (bits >> first_bit & 0x3fff) << 4; };
    const Word start = field(0), leading = field(16), stride = field(32), mode = bits >> 62;
    if (mode == 0)
      return decode(type, proxy_view + start + outer / 8 * stride + k / t * leading, outer % 8 * t + k % t);
    const int w = 16 >> mode, size = 16 / t;
    const Word address =
        is_transposed ? start + (outer % (w * t) + k % 8 * w * t) * size + outer / (w * t) * leading + k / 8 * stride
                      : start + (outer % 8 * w * t + k) * size + outer / 8 * stride;
    return decode(type, shared_memory + (address ^ (address >> 7 & (w - 1)) << 4), 0);
  }
};

/// A product reads its factors and changes its sums only when it is waited for. The sums follow each other.
struct Product {
  const char* opcode;
  unsigned* sums;
  Descriptor a, b;
  int group;
  bool holds_a = false;
  unsigned words[4][4] = {};  ///< If so, the registers of the four threads that have this one's rows.

  void complete() const {
    const Variant v(opcode);
    const int t = 16 / v.bytes(), thread = unit() % 128;
    // As a layout, thread (4, 8, 4) and value (2, 2, N / 8) have the strides (128, 1, 16) and (64, 8, 512) in
    // row + 64 * column.
    const int first = thread % 4 * 128 + thread / 4 % 8 + thread / 32 * 16;
    double rows[2][32], column[32];
    for (int k = 0; k < 2 * v.k; ++k) {
      // Each warp's fragment of A is that of mma's m16n8k16.
      const Position at = holds_a ? in_a(v, 0, k / 8, k % 8) : Position{k / v.k * 8, k % v.k};
      rows[at.row / 8][at.column] =
          holds_a ? decode(v.a, words[k / 8], k % 8) : a.at(v.a, t, first % 64 + at.row, at.column);
    }
    for (int j = 0; j < v.n / 4; ++j) {
      for (int k = 0; k < v.k; ++k) column[k] = b.at(v.b, t, first / 64 + j % 2 + j / 2 * 8, k);
      for (int half = 0; half < 2; ++half) {
        double products = 0;
        for (int k = 0; k < v.k; ++k) products += rows[half][k] * column[k];
        unsigned& sum = sums[j / 2 * 4 + half * 2 + j % 2];
        sum = added(v.d, sum, products);
      }
    }
  }
};

struct Pending {
  static constexpr int most = 128;

  bool is_fenced;
  int count, groups;
  Product products[most];
};
Pending& own_pending() {
  static Pending by_unit[8 * 1024];
  const shim::Xyz cube = shim::host->cube;
  return by_unit[(cube.x + 2 * cube.y + 4 * cube.z) % 8 * 1024 + unit()];  // The cubes of a cluster run together.
}

}  // namespace

/// Threads 8i to 8i + 7 give the rows of matrix i, and four consecutive threads receive one row of each, or one column.
void ldmatrix(const char* opcode, Registers r, Register address) {
  const bool transposes = find(opcode, ".trans.shared.b16") != nullptr;
  require(find(opcode, r.count == 4 ? ".m8n8.x4." : ".m8n8.x2.") && find(opcode, ".shared.b16"),
          "an unknown kind of ldmatrix");
  if (address.bits % 16 != 0)
    shim::host->fault(shim::Fault::misaligned, "a row of ldmatrix is not aligned to 16 bytes");
  const Word* rows = meet(opcode, address.bits);
  const int lane = own_lane();
  for (int i = 0; i < 2 * r.count; ++i) {
    const int own = lane / 4, along = lane % 4 * 2 + i % 2;
    const Word element = rows[i / 2 * 8 + (transposes ? along : own)] + 2 * (transposes ? own : along);
    __builtin_memcpy(static_cast<shim::Half*>(r[i / 2].place) + i % 2, shared_memory + element, 2);
  }
}

void mma_on(int architecture, const char* opcode, Registers d, Registers a, Registers b, Registers c) {
  const Variant v(opcode);
  require(first_architecture(v) <= architecture && find(opcode, ".row.col."), "the architecture lacks this mma");
  const int per_register = 4 / v.bytes();
  require(c.count == d.count && 32 * d.count == v.m * v.n && 32 * a.count * per_register == v.m * v.k &&
              32 * b.count * per_register == v.k * v.n,
          "an mma has the wrong number of registers");
  unsigned all_a[32][4], all_b[32][4];
  gather(opcode, a, all_a);
  gather(opcode, b, all_b);

  double left[16][32], right[32][8];
  for (int lane = 0; lane < 32; ++lane) {
    for (int i = 0; i < a.count * per_register; ++i) {
      const Position at = in_a(v, lane >> 2, lane % 4, i);
      if (at.row % 8 == own_lane() >> 2) left[at.row][at.column] = decode(v.a, all_a[lane], i);
    }
    for (int i = 0; i < b.count * per_register; ++i) {
      const Position at = in_b(v, lane >> 2, lane % 4, i);
      if (at.column / 2 == own_lane() % 4) right[at.row][at.column] = decode(v.b, all_b[lane], i);
    }
  }
  for (int i = 0; i < d.count; ++i) {
    const Position at = in_c(own_lane() >> 2, own_lane() % 4, i);
    double products = 0;
    for (int k = 0; k < v.k; ++k) products += left[at.row][k] * right[k][at.column];
    const unsigned sum = added(v.d, unsigned(c[i].bits), products);
    __builtin_memcpy(d[i].place, &sum, 4);
  }
}

void fence(const char*) { __builtin_memcpy(proxy_view, shared_memory, sizeof proxy_view); }

void wgmma_fence(const char* opcode) {
  meet(opcode, 0);
  own_pending().is_fenced = true;
}
void wgmma_commit_group(const char* opcode) {
  meet(opcode, 0);
  ++own_pending().groups;
}
void wgmma_wait_group(const char* opcode, Register groups_left) {
  meet(opcode, 0);
  Pending& own = own_pending();
  int kept = 0;
  for (int i = 0; i < own.count; ++i) {
    const Product product = own.products[i];
    product.group < own.groups - int(groups_left.bits) ? product.complete() : void(own.products[kept++] = product);
  }
  own.count = kept;
  own.is_fenced = false;
}

void wgmma_mma_async(const char* opcode, Registers d, Register a, Register b, int scale_d, int scale_a, int scale_b,
                     Register transposes_a, Register transposes_b) {
  const int transpose_a = int(transposes_a.bits), transpose_b = int(transposes_b.bits);
  const Variant v(opcode);
  const int t = 16 / v.bytes();
  const shim::Xyz dim = shim::host->cube_dim;
  require(v.m == 64 && v.k == 2 * t && v.n == 2 * d.count && v.n % (v.d == s32 && v.n > 32 ? 16 : 8) == 0 && v.n <= 256,
          "wgmma has no such shape");
  require((scale_b == absent) == (v.d == s32) && (scale_a == absent) == (v.d == s32) &&
              (transpose_a != absent) == (v.bytes() == 2) && (transpose_b != absent) == (v.bytes() == 2),
          "a wgmma has the wrong number of operands");
  require(scale_d == 1 && (v.d == s32 || (scale_a == 1 && scale_b == 1)),
          "the shim keeps the sum, and does not negate");
  const Descriptor left{a.bits, transpose_a == 1}, right{b.bits, transpose_b == 1};
  const Descriptor* const factors[] = {&left, &right};
  for (const Descriptor* factor : factors) {
    require((factor->bits & ~0xc0003fff3fff3fffULL) == 0, "a descriptor has a base offset, or stray bits");
    const int mode = int(factor->bits >> 62);
    require(mode != 0 || !factor->is_transposed, "the shim transposes only swizzled factors");
    require(mode == 0 || (factor->bits >> 3 & ((16 >> mode) - 1)) == 0, "a swizzled factor starts within its pattern");
  }
  require((unit() | 127) < int(dim.x * dim.y * dim.z), "a warpgroup is not whole");
  const Word* others = meet(opcode, a.bits * 31 + b.bits);
  require(others[0] == a.bits * 31 + b.bits, "the units of a warp give different descriptors");

  Pending& own = own_pending();
  require(own.is_fenced, "a wgmma lacks its wgmma.fence");
  require(own.count < Pending::most, "more products are under way than the shim can hold");
  auto* const sums = static_cast<unsigned*>(d[0].place);
  require(d[d.count - 1].place == sums + d.count - 1, "the shim needs a wgmma's sums in one array");
  own.products[own.count++] = {opcode, sums, left, right, own.groups};
}

void wgmma_mma_async(const char* opcode, Registers d, Registers a, Register b, int scale_d, int scale_a, int scale_b,
                     Register transposes_b) {
  require(a.count == 4, "a wgmma's left factor has four registers");
  unsigned all[32][4];
  gather(opcode, a, all);
  wgmma_mma_async(opcode, d, in(Word{0}), b, scale_d, scale_a, scale_b, in(0), transposes_b);
  Product& product = own_pending().products[own_pending().count - 1];
  product.holds_a = true;
  __builtin_memcpy(product.words, all[own_lane() / 4 * 4], sizeof product.words);
}

}  // namespace tensor
