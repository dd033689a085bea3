// Turns each `report` into writes to a buffer that the host reads after the launch.
//
//   report #3 x    =>    n = atomic_add counters[lines], 1
//                        if (n < most_lines) { records[(n + 1) * size] = 3; records[(n + 1) * size + 1] = bits of x }
#include <algorithm>

#include "ir/rewriter.hpp"
#include "passes/gpu/gpu.hpp"
#include "passes/passes.hpp"

namespace cubelet::passes {

using ir::Op;
using ir::Value;

ReportLayout layout_reports(const ir::Kernel& kernel) {
  ReportLayout layout;
  walk(kernel, [&](Value value) {
    if (kernel[value].op != Op::report) return;
    layout.record_words = std::max<std::int64_t>(layout.record_words, std::ssize(kernel[value].operands) + 1);
  });
  return layout;
}

ir::Kernel lower_reports(const ir::Kernel& kernel, ReportLayout layout) {
  if (layout.record_words == 0) return kernel;
  ir::Kernel extended = kernel;
  int group = 0;
  for (const ir::Memory& memory : kernel.memories) group = std::max(group, memory.overlap_group);
  const std::uint64_t counters = kernel.memories.size(), records = counters + 1;
  for (const char* name : {"report_counts", "reports"}) {
    extended.memories.push_back({.type = Elem::u64, .name = name, .alignment = 8, .overlap_group = ++group});
  }

  const auto lower = [&](ir::Rewriter& out, Value old) {
    if (kernel[old].op != Op::report) return out.copy(old);
    const ir::Inst report = out.translated(old);
    const bool is_line = kernel.messages[report.immediate].kind == ir::MessageKind::print;
    const Value counter = out.integer(Elem::i32, is_line ? ReportLayout::lines : ReportLayout::failures);
    const Value place =
        out.append(Op::atomic_add, Elem::u64, {counter, out.boolean(true), out.integer(Elem::u64, 1)}, counters);
    out.if_then(out.apply_integer(Op::lt, place, is_line ? layout.most_lines() : 1), [&] {
      const Value record = out.apply_integer(Op::add, out.convert(place, Elem::u32), is_line ? 1 : 0);
      const Value first = out.apply_integer(Op::mul, record, layout.record_words);
      out.store(records, first, out.constant(Elem::u64, report.immediate));
      for (std::int64_t i = 0; i < std::ssize(report.operands); ++i) {
        Value bits = report.operands[i];
        const Elem elem = out.type_of(bits).elem;
        if (elem != Elem::boolean) bits = out.bitcast(bits, ir::unsigned_of_size(ir::size_of(elem)));
        out.store(records, out.apply_integer(Op::add, first, i + 1), out.convert(bits, Elem::u64));
      }
    });
    return ir::none;
  };
  return checked(rewrite_each(extended, lower), "lower_reports");
}

}  // namespace cubelet::passes
