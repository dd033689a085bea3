#include "passes/legalise/legalise.hpp"

#include "ir/rewriter.hpp"
#include "support/fail.hpp"

namespace cubelet::passes {

ir::Kernel legalise(const ir::Kernel& kernel, const Capabilities& target) {
  return ir::rewrite_each(kernel, [&](ir::Rewriter& out, ir::Value old) {
    const ir::Inst& inst = kernel[old];
    if (!target.has(inst.op, inst.type.elem) && ir::info(inst.op).approximate) {
      fail(ErrorKind::unsupported, kernel.where(inst.location), "this device has no {} for {}.", ir::info(inst.op).name,
           ir::name_of(inst.type.elem));
    }
    return out.copy(old);
  });
}

}  // namespace cubelet::passes
