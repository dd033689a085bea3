// A stack of its own, and switching to and from it.
#pragma once

#include <sys/mman.h>
#include <ucontext.h>

#include <cstddef>
#include <new>

#ifdef __x86_64__
// swapcontext makes a system call at every switch.
extern "C" void shim_switch(void** from, void* to);
asm(R"(
  .pushsection .text
  .hidden shim_switch
  .globl shim_switch
shim_switch:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
  .popsection
)");
#endif

namespace shim {

class Fiber {
 public:
  Fiber()
      : stack_(mmap(nullptr, stack_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0)) {
    if (stack_ == MAP_FAILED) throw std::bad_alloc();
    mprotect(stack_, 4096, PROT_NONE);
  }
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber() { munmap(stack_, stack_bytes); }

#ifdef __x86_64__
  /// `body` never returns.
  void start(void (*body)()) {
    void** top = static_cast<void**>(stack_) + stack_bytes / sizeof(void*);
    top[-1] = nullptr;
    top[-2] = reinterpret_cast<void*>(body);
    own_ = top - 8;
  }
  void resume() { shim_switch(&outer_, own_); }
  void yield() { shim_switch(&own_, outer_); }

 private:
  void *own_ = nullptr, *outer_ = nullptr;
#else
  void start(void (*body)()) {
    getcontext(&own_);
    own_.uc_stack.ss_sp = stack_;
    own_.uc_stack.ss_size = stack_bytes;
    makecontext(&own_, body, 0);
  }
  void resume() { swapcontext(&outer_, &own_); }
  void yield() { swapcontext(&own_, &outer_); }

 private:
  ucontext_t own_ = {}, outer_ = {};
#endif
  static constexpr std::size_t stack_bytes = std::size_t{2} << 20;
  void* stack_;
};

}  // namespace shim
