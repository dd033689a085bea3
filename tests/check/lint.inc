// cubelet-lint must name just the lines that end in "hit" or "swapped".
#include <array>
#include <cubelet/lang.hpp>
#include <vector>

using namespace cubelet;

void traced_loops(Array<int> x, bool host) {
  for (Index i : range(x.size())) {
    if_ (x[i] < 0) continue;  // hit
    if_ (x[i] < 1) {
      x[i] = 1;
    } else {
      if (host) continue;  // hit
    }
    if_ (x[i] < 2) continue_();
    if (host) continue;
  }
  while_ (x[0] > 0) {
    switch_ (x[1]) {
      case_ (1) continue;  // hit
      default_ {
        continue;  // hit
      }
    }
    if (host) continue;
  }
}

void native_loops(Array<int> x) {
  for (int k = 0; k < 4; ++k) {
    if (k == 0) continue;
    if_ (x[k] < 0) {
      switch (k) {
        case 1:
          continue;  // hit
      }
      for (int j = 0; j < k; ++j) {
        if (j == 1) continue;
        if_ (x[j] > 0) continue;  // hit
      }
      int left = k;
      while (--left > 0) continue;
      do continue;
      while (false);
      for ([[maybe_unused]] Index i : range(3)) continue;
    }
  }
}

template <class T>
void twice_instantiated(Array<T> x) {
  for (Index i : range(x.size())) {
    if_ (x[i] < 0) continue;  // hit
  }
}
template void twice_instantiated(Array<int>);
template void twice_instantiated(Array<float>);

#ifndef WITHOUT_SWAPS
void swaps(Array<int> x, std::vector<I32>& given) {
  std::vector<I32> now(2), next(2);
  std::array<I32, 2> left, right;
  for (Index i : range(x.size())) {
    std::swap(now, next);            // swapped
    if_ (x[i] > 0) now.swap(given);  // swapped
    std::vector<I32> own(2), other(2);
    now.swap(own);  // swapped
    own.swap(now);  // swapped
    own.swap(other);
    std::swap(now[0], next[0]);
    std::swap(left, right);
  }
  for ([[maybe_unused]] I32 i : range(I32(x[0])).unroll(2)) swap(now, next);  // swapped
  while_ (x[0] > 0) swap(now, next);                                          // swapped
  for (int k = 0; k < 3; ++k) std::swap(now, next);
}
#endif

struct Branch {
  bool next_pass();
};
void of_another_library() {
  for (Branch own; own.next_pass();) continue;
}
