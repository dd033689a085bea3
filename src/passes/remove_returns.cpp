// Puts the body in a loop that runs once, and turns each `return` into a way out of that.
//
//                                   loop {
//   for i {                           for i { if (c) { set returned, true; break } }
//     if (c) return        =>         if (get returned) break
//   }                                 rest; break
//   rest                            }
#include "ir/rewriter.hpp"
#include "passes/passes.hpp"
#include "passes/structure.hpp"

namespace cubelet::passes {
namespace {

using ir::Op;
using ir::Value;

bool is_return(const ir::Inst& inst) { return inst.op == Op::return_; }

class ReturnRemover final : public ir::Rewriter {
 public:
  explicit ReturnRemover(const Kernel& from) : Rewriter(from), returns_(find_holders(from, is_return)) {}

 private:
  void rewrite_body(ir::RegionId old) override {
    if (old != Kernel::body) return visit_region(old);  // `lower_calls` has left no return in a function.
    loop([&] {
      visit_region(old);
      if (!jumped()) jump(Op::break_);
    });
  }

  Value rewrite(Value old) override {
    if (is_return(source[old])) {
      if (returned_ != ir::none) set(returned_, boolean(true));
      return append(Op::break_, {});
    }
    if (!ir::is_loop(source[old].op) || !returns_[old]) return copy(old);
    const Value outer = returned_;
    if (outer == ir::none) returned_ = variable(boolean(false));
    const Value copied = copy(old);
    break_if(get(returned_));
    returned_ = outer;
    return copied;
  }

  std::vector<bool> returns_;
  Value returned_ = ir::none;
};

}  // namespace

Kernel remove_returns(const Kernel& kernel) {
  return contains(kernel, is_return) ? checked(ReturnRemover(kernel).run(), "remove_returns") : kernel;
}

}  // namespace cubelet::passes
