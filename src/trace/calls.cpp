// Recording helpers that are called. An array's memory is part of the helper; its offset and sizes are parameters.
#include <algorithm>
#include <cubelet/lang/call.hpp>

#include "trace/trace.hpp"

namespace cubelet::detail {
namespace {

using trace::Trace;
using trace::ViewData;

template <class T>
void append_bytes(std::string& key, const T& value) {
  key.append(reinterpret_cast<const char*>(&value), sizeof(T));
}

/// Visits the values that describe a view, including those that are `none`.
template <class ViewType, class Visit>
void for_each_value(ViewType& view, Visit visit) {
  visit(view.offset);
  visit(view.size);
  for (auto& value : view.shape) visit(value);
  for (auto& value : view.strides) visit(value);
  for (auto& window : view.windows) {
    for (auto& value : window.origin) visit(value);
    for (auto& value : window.outer_shape) visit(value);
  }
}

/// A helper sees none of its callers' values.
void set_callers_visible(Trace& trace, bool visible) {
  for (auto construct = trace.constructs.rbegin(); construct != trace.constructs.rend(); ++construct) {
    if (construct != trace.constructs.rbegin() && construct->kind == ConstructKind::function) return;
    trace.set_visible(construct->parent, visible);
  }
}

}  // namespace

std::string function_name(const char* signature) {
  // g++ writes "[with auto Function = ns::name<float>]", and clang "[Function = &ns::name]".
  const std::string_view text = signature;
  for (const std::string_view sign : {"<lambda(", "(lambda ", "__invoke"}) {
    if (text.find(sign) != std::string_view::npos) return "lambda";
  }
  std::string name;
  int depth = 0;
  for (const char c : text.substr(text.find("= ") + 2)) {
    if (depth == 0 && (c == ']' || c == ';')) break;
    if (c == '<' || c == '(' || c == '{') {
      ++depth;
    } else if (c == '>' || c == ')' || c == '}') {
      --depth;
    } else if (depth == 0) {
      name = c == ':' || c == '&' ? "" : name + c;
    }
  }
  return name.empty() ? "kernel" : name;
}

CallSite::CallSite(const void* helper, const char* signature) : signature_(signature) { append_bytes(key_, helper); }

void CallSite::pass(Place variable) {
  Trace& trace = Trace::at({});
  for (const ir::Value word : read_words(trace, trace.resolve(variable))) {
    append_bytes(key_, trace.width_of(word));
    arguments_.push_back(trace.handle(word));
  }
  passed_.push_back(variable.id);
}

void CallSite::pass(const View& view) {
  Trace& trace = Trace::at({});
  const ViewData& data = trace.resolve(view);
  append_bytes(key_, data.memory);
  append_bytes(key_, data.width);
  append_bytes(key_, data.shape.size());
  append_bytes(key_, data.windows.size());
  append_bytes(key_, data.clamp.value_or(TensorClampMode()).kind());
  append_bytes(key_, data.outside);
  append_bytes(key_, data.fits_memory);
  for_each_value(data, [&](ir::Value value) {
    append_bytes(key_, value == ir::none);
    if (value != ir::none) arguments_.push_back(trace.handle(value));
  });
  passed_.push_back(view.id);
}

void CallSite::pass(const void* bytes, std::size_t size) { key_.append(static_cast<const char*>(bytes), size); }

bool CallSite::begin_body() {
  Trace& trace = Trace::at({});
  const auto [found, is_new] = trace.functions.try_emplace(key_);
  if (!is_new && found->second.id == ir::none) {
    trace.fail("the helper \"{}\" calls itself. A device has no stack for that: write a loop.",
               function_name(signature_));
  }
  if (!is_new) return false;
  found->second.first_memory = trace.builder.kernel.memories.size();
  open(ConstructKind::function, {}, 0, {});
  set_callers_visible(trace, false);
  for (std::size_t i = 0; i < arguments_.size(); ++i) {
    const ir::Value argument = arguments_[i].id;
    const ir::Value parameter = trace.emit(Op::param, trace.elem_of(argument), trace.is_vector(argument), {}, i);
    if (trace.is_vector(argument)) trace.unify_widths(argument, parameter);
  }
  return true;
}

Place CallSite::take_variable() {
  Trace& trace = Trace::at({});
  const ElementType type = trace.places[passed_[taken_++]].type;
  std::vector<ir::Value> words(std::max(type.words, 1));
  for (ir::Value& word : words) word = trace.builder.kernel.regions[trace.builder.region][next_parameter_++];
  return declare_words(trace, type, words);
}

View CallSite::take_view() {
  Trace& trace = Trace::at({});
  ViewData view = trace.views[passed_[taken_++]];
  for_each_value(view, [&](ir::Value& value) {
    if (value != ir::none) value = trace.builder.kernel.regions[trace.builder.region][next_parameter_++];
  });
  return trace.add_view(std::move(view));
}

void CallSite::end_body(const Place* result) {
  Trace& trace = Trace::at({});
  ir::Function function{function_name(signature_), trace.builder.region};
  trace::TracedFunction& traced = trace.functions.at(key_);
  traced.id = static_cast<std::uint32_t>(trace.builder.kernel.functions.size());
  traced.declares_shared =
      std::ranges::any_of(std::span(trace.builder.kernel.memories).subspan(traced.first_memory),
                          [](const ir::Memory& memory) { return memory.space == ir::Space::shared; });
  if (result != nullptr) {
    const trace::PlaceData& place = trace.resolve(*result);
    if (place.type.words > max_width) {
      trace.fail("the helper \"{}\" returns a struct of {} words, and a called one can return {}.", function.name,
                 place.type.words, max_width);
    }
    const std::vector<ir::Value> words = read_words(trace, place);
    function.result = place.type.words > 0 ? trace.compose(words) : words[0];  // A struct travels as a vector.
    traced.result = place.type;
    traced.width = trace.width_of(function.result);
  }
  set_callers_visible(trace, true);
  close();
  trace.builder.kernel.functions.push_back(std::move(function));
}

Place CallSite::finish() {
  Trace& trace = Trace::at({});
  const trace::TracedFunction traced = trace.functions.at(key_);
  // The next call needs arrays of its own: its writes would race with the last reads of this one.
  if (traced.declares_shared) trace.functions.erase(key_);
  std::vector<ir::Value> arguments;
  for (const Value argument : arguments_) arguments.push_back(trace.resolve(argument));
  if (!traced.result) {
    trace.emit_statement(Op::call, std::move(arguments), traced.id);
    return {};
  }
  const ElementType type = *traced.result;
  const ir::Value result =
      trace.emit(Op::call, type.elem, type.vector || type.words > 0, std::move(arguments), traced.id);
  if (trace.is_vector(result)) trace.fix_width(result, traced.width);
  std::vector<ir::Value> words(std::max(type.words, 1), result);
  for (int i = 0; i < type.words; ++i) words[i] = trace.extract(result, i);
  return declare_words(trace, type, words);
}

}  // namespace cubelet::detail
