// Recording inline PTX.
#include <xxhash.h>

#include <algorithm>
#include <charconv>
#include <cubelet/lang/ptx.hpp>

#include "ir/inline_ptx.hpp"
#include "trace/trace.hpp"

namespace cubelet::detail {

std::uint64_t check_ptx(const PtxText& ptx, std::size_t inputs) {
  trace::Trace& trace = trace::Trace::at(ptx.where);
  const std::string& text = ptx.text;
  bool has_result = false;
  for (std::size_t i = text.find('%'); i != std::string::npos; i = text.find('%', i + 2)) {
    if (text[i + 1] == '%') continue;
    std::size_t number = 0;
    if (std::from_chars(&text[i + 1], text.data() + text.size(), number).ec != std::errc()) {
      trace.fail("the PTX \"{}\" has a % that is no operand. Write a special register as %%laneid.", text);
    }
    if (number > inputs) trace.fail("the PTX \"{}\" uses %{}, but its last operand is %{}.", text, number, inputs);
    has_result = has_result || number == 0;
  }
  if (!has_result) trace.fail("the PTX \"{}\" never writes its result, %0.", text);
  return XXH3_64bits_withSeed(text.data(), text.size(), static_cast<std::uint64_t>(ptx.since));
}

void attach_ptx(const PtxText& ptx) {
  trace::Trace& trace = trace::Trace::at(ptx.where);
  ir::Kernel& kernel = trace.builder.kernel;
  const std::vector<ir::Value>& region = kernel.regions[trace.builder.region];
  const auto call = std::find_if(region.rbegin(), region.rend(), [&](ir::Value v) { return kernel[v].op == Op::call; });
  kernel.functions[kernel[*call].immediate].name = ir::InlinePtx{ptx.since, ptx.text}.function_name();
}

}  // namespace cubelet::detail
