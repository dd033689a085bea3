// Recording `print` and `assert_`.
#include <cubelet/lang/debug.hpp>

#include "trace/trace.hpp"

namespace cubelet::detail {
namespace {

using trace::Trace;

void record_report(Trace& trace, ir::MessageKind kind, std::string_view format,
                   std::initializer_list<PrintArgument> arguments) {
  ir::Message message{.kind = kind, .pieces = {""}};
  std::vector<ir::Value> scalars;
  const auto add_scalar = [&](ir::Value value) {
    scalars.push_back(value);
    message.arguments.push_back(trace.elem_of(value));
    message.pieces.emplace_back();
  };
  const auto add_argument = [&](const PrintArgument& argument) {
    message.pieces.back() += argument.text;
    if (argument.value.trace == 0) return;
    const ir::Value value = trace.resolve(argument.value);
    if (!trace.is_vector(value)) return add_scalar(value);
    for (int i = 0; i < trace.width_of(value); ++i) {
      message.pieces.back() += i == 0 ? "(" : ", ";
      add_scalar(trace.extract(value, i));
    }
    message.pieces.back() += ")";
  };

  std::size_t holes = 0;
  for (std::size_t i = 0; i < format.size(); ++i) {
    const std::string_view pair = format.substr(i, 2);
    if (pair == "{}") {
      if (holes < arguments.size()) add_argument(arguments.begin()[holes]);
      ++holes;
      ++i;
      continue;
    }
    if (pair == "{{" || pair == "}}") {
      ++i;
    } else if (format[i] == '{' || format[i] == '}') {
      trace.fail("the format \"{}\" has a lone brace. Write {{}} for an argument, and double a brace to print it.",
                 format);
    }
    message.pieces.back() += format[i];
  }
  if (holes != arguments.size()) {
    trace.fail("the format \"{}\" has {} of {{}}, but the number of arguments is {}.", format, holes, arguments.size());
  }
  trace.emit_statement(Op::report, std::move(scalars), trace.add_message(std::move(message)));
}

}  // namespace

void record_print(Format format, std::initializer_list<PrintArgument> arguments) {
  record_report(Trace::at(format.where), ir::MessageKind::print, format.text, arguments);
}

void record_assertion(Value condition, Format format, std::initializer_list<PrintArgument> arguments) {
  const Bool failed = make_var<bool>(apply(Op::bit_not, condition, format.where), format.where);
  for (Branch branch({failed, format.where}, format.where); branch.next_pass();) {
    if (!branch.first_pass()) continue;
    record_report(Trace::at(format.where), ir::MessageKind::assertion, format.text, arguments);
    return_(format.where);
  }
}

}  // namespace cubelet::detail
