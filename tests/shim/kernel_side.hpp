// The part of a kernel's library that is the same in every dialect.
#pragma once

#include "abi.hpp"

alignas(1024) unsigned char shared_memory[shim::most_shared_bytes];

namespace shim {

static const Host* host;

template <class To, class From>
To bits_as(From from) {
  To to{};
  __builtin_memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

/// An argument need not be aligned.
template <class T>
T argument_at(const void* address) {
  T value;
  __builtin_memcpy(&value, address, sizeof value);
  return value;
}

template <class... Operands>
unsigned long long instruction(const char* opcode, Operands... operands) {
  const unsigned long long words[] = {static_cast<unsigned long long>(operands)..., 0};
  return host->instruction(opcode, words, sizeof...(operands));
}

template <auto Function>
struct Entry;
template <class... Parameters, void (*Function)(Parameters...)>
struct Entry<Function> {
  static constexpr unsigned long sizes[] = {sizeof(Parameters)..., 0};

  static void run(const Host* given, void** arguments) {
    struct Call {  // Braces evaluate from left to right.
      Call(Parameters... values) { Function(values...); }
    };
    host = given;
    Call{argument_at<Parameters>(*arguments++)...};
  }
};

}  // namespace shim

#define SHIM_EXPORT(name, ...)                                                         \
  extern "C" __attribute__((visibility("default"))) const shim::Kernel shim_kernel = { \
      #name, shim::Entry<name>::run, shim::Entry<name>::sizes, shared_memory, {__VA_ARGS__}};

// What the host compiler's checks call. Generated code must be free of all that C++ leaves undefined.
#define SHIM_CHECK(name, kind, what) \
  extern "C" void __ubsan_handle_##name##_abort() { shim::host->fault(shim::Fault::kind, what); }
SHIM_CHECK(type_mismatch_v1, misaligned, "an access is not aligned to its type")
SHIM_CHECK(add_overflow, undefined, "a signed sum overflows")
SHIM_CHECK(sub_overflow, undefined, "a signed difference overflows")
SHIM_CHECK(mul_overflow, undefined, "a signed product overflows")
SHIM_CHECK(negate_overflow, undefined, "a negation overflows")
SHIM_CHECK(divrem_overflow, undefined, "a division is by zero, or overflows")
SHIM_CHECK(shift_out_of_bounds, undefined, "a shift count is out of range")
