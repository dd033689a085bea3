// What the runtime's tests share.
#pragma once

#include <gtest/gtest.h>

#include <cubelet/cubelet.hpp>
#include <numeric>

namespace cubelet::test {

using Ints = std::vector<int>;

inline constexpr Grid one_unit{.cubes = {1}, .units = {1}};

inline Ints counting(int count, int first = 0) {
  Ints values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

/// Whether `action` throws an error of this kind whose message holds each of `words`.
inline testing::AssertionResult throws(ErrorKind kind, std::initializer_list<std::string_view> words,
                                       detail::StreamWork action) {
  try {
    Stream stream = Device::best().stream();
    action(stream);
  } catch (const Error& error) {
    const std::string_view message = error.what();
    if (error.kind() != kind) return testing::AssertionFailure() << "another kind of error: " << message;
    for (const std::string_view word : words) {
      if (message.find(word) == std::string_view::npos) {
        return testing::AssertionFailure() << "no '" << word << "' in: " << message;
      }
    }
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

#define EXPECT_ERROR(statement, kind, ...) \
  EXPECT_TRUE(cubelet::test::throws(ErrorKind::kind, {__VA_ARGS__}, [&](Stream& /*unused*/) { statement; }))

/// x = x * factor + term. Steps with different numbers do not commute, so the result shows their order.
inline void step(Array<int> x, I32 factor, I32 term) {
  Index i = absolute_pos();
  if_ (i < x.size()) x[i] = x[i] * factor + term;
}

inline void add_to(Array<int> x, Array<const int> y) {
  Index i = absolute_pos();
  if_ (i < x.size()) x[i] += y[i];
}

/// Keeps a stream busy for a while, and then adds 1.
inline void dawdle(Array<int> x, I32 rounds) {
  U32 noise = U32(x[0]);
  for ([[maybe_unused]] Index round : range(Index(rounds))) noise = (noise ^ (noise >> 7)) * 2654435761U + 1;
  x[x.size() + Index(noise >> 2)] = 0;  // Dropped, but the compiler cannot know.
  for (Index i : range(x.size())) x[i] += 1;
}

/// For `dawdle`: some milliseconds.
inline int long_while() { return Device::best().name() == "cpu" ? 4'000'000 : 10'000; }

inline void require_positive(Array<int> x) { assert_(x[0] > 0, "x[0] is {}", x[0]); }

/// One that is not `Device::best()`.
inline Device other_device() { return Device::open("reference", {.plane_dim = 4}); }

}  // namespace cubelet::test
