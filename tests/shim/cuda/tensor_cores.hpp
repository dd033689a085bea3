// Host twins of ldmatrix, mma and wgmma. Each takes its opcode and then its operands.
#pragma once

#include "builtins.hpp"

namespace tensor {

using shim::Word;

struct Register {
  Word bits;
  void* place;
};
template <class T>
Register in(T value) {
  return {shim::bits_as<Word>(value), nullptr};
}
template <class T>
Register out(T& value) {
  static_assert(sizeof(T) == 4);
  return {shim::bits_as<Word>(value), &value};
}

/// A vector operand. The fake NVRTC puts its braces in another pair.
struct Registers {
  template <int Count>
  Registers(const Register (&all)[Count]) : first(all), count(Count) {}
  const Register& operator[](int i) const { return first[i]; }

  const Register* first;
  int count;
};

/// For an operand that an instruction does not have.
inline constexpr int absent = -2;

void ldmatrix(const char* opcode, Registers r, Register address);
void mma_on(int architecture, const char* opcode, Registers d, Registers a, Registers b, Registers c);
#define mma(...) mma_on(__CUDA_ARCH__, __VA_ARGS__)
void fence(const char* opcode);
void wgmma_fence(const char* opcode);
void wgmma_commit_group(const char* opcode);
void wgmma_wait_group(const char* opcode, Register groups_left);
void wgmma_mma_async(const char* opcode, Registers d, Register a, Register b, int scale_d, int scale_a = absent,
                     int scale_b = absent, Register transposes_a = in(absent), Register transposes_b = in(absent));
void wgmma_mma_async(const char* opcode, Registers d, Registers a, Register b, int scale_d, int scale_a, int scale_b,
                     Register transposes_b);

}  // namespace tensor
