// Compiled twice for one program, with ADDS_ONE and without. Both lambdas then have the same place in their files.
#include <cubelet/cubelet.hpp>

using namespace cubelet;

void add_one(const Buffer<int>& x);

#ifdef ADDS_ONE
static void run(const Buffer<int>& x) {
  x.device().launch([](Array<int> y) { y[0] += 1; }, Grid{}, x);
}

void add_one(const Buffer<int>& x) { run(x); }
#else
static void run(const Buffer<int>& x) {
  x.device().launch([](Array<int> y) { y[0] *= 10; }, Grid{}, x);
}

int main() {
  const Buffer<int> x = Device::best().upload(std::vector{4});
  add_one(x);
  run(x);
  return x.download()[0] == 50 ? 0 : 1;
}
#endif
