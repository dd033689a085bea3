#include "native.hpp"

#include <dlfcn.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <stdexcept>

namespace wide {

NativeCall::NativeCall(const std::string& library, const Problem& problem)
    : numbers_(problem.numbers), result_bytes_(problem.buffers.back().bytes.size()) {
  void* const handle = dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL);
  function_ = handle == nullptr ? nullptr : dlsym(handle, problem.name.c_str());
  if (function_ == nullptr) throw std::runtime_error(dlerror());
  constexpr std::size_t page = 1 << 21;
  for (const Data& data : problem.buffers) {
    const std::size_t size = (data.bytes.size() + page) / page * page;
    buffers_.emplace_back(static_cast<std::byte*>(std::aligned_alloc(page, size)), std::free);
    if (!buffers_.back()) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
    madvise(buffers_.back().get(), size, MADV_HUGEPAGE);
#endif
    std::ranges::copy(data.bytes, buffers_.back().get());
  }
}

// On x86-64 and AArch64, each of the first eight integers and pointers takes a word, and a function ignores those that
// it does not expect. x86-64 passes any further ones alike.
#ifdef __clang__
[[clang::no_sanitize("function")]]
#endif
void NativeCall::operator()(const std::vector<int>& leading) const {
  using Word = std::intptr_t;
  std::vector<Word> w(leading.begin(), leading.end());
  for (const auto& buffer : buffers_) w.push_back(reinterpret_cast<Word>(buffer.get()));
  w.insert(w.end(), numbers_.begin(), numbers_.end());
  w.resize(9);
  using Function = void(Word, Word, Word, Word, Word, Word, Word, Word, Word);
  reinterpret_cast<Function*>(function_)(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8]);
}

}  // namespace wide
