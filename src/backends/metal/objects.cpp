#include "backends/metal/objects.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <memory>

#include "backends/gpu/loaded_once.hpp"
#include "support/platform.hpp"

namespace cubelet::metal {
namespace {

std::string load(Api& api) {
  // A symbol is looked for in the libraries that Metal needs too, and the Objective-C runtime is one.
  void* const library = platform::open_framework("Metal");
  if (library == nullptr) return "Metal was not found. It is a part of macOS.";
  const char* missing = nullptr;
#define CUBELET_LOAD(name, symbol, ...)                                     \
  api.name = reinterpret_cast<decltype(api.name)>(dlsym(library, #symbol)); \
  if (api.name == nullptr) missing = #symbol;
  CUBELET_METAL_FUNCTIONS(CUBELET_LOAD)
#undef CUBELET_LOAD
  if (missing != nullptr) return fmt::format("this system's Metal has no {}.", missing);
#define CUBELET_REGISTER(name, owner, kind, selector, ...) api.name = {api.send, api.register_name(selector)};
  CUBELET_METAL_MESSAGES(CUBELET_REGISTER)
#undef CUBELET_REGISTER
  return "";
}

}  // namespace

const Api& api() { return gpu::loaded_once<Api>(load); }

Object::~Object() {
  if (id_ == nullptr) return;
  const Pool pool;  // For what the object lets go of.
  api().release(id_);
}

Object make_string(std::string_view text) {
  return Object::adopt(
      api().init_string(api().alloc(api().find_class("NSString")), text.data(), text.size(), code::utf8));
}

std::string text_of(Id string) {
  const char* const text = string == nullptr ? nullptr : api().utf8_of(string);
  return text == nullptr ? "" : text;
}

std::string describe_error(Id error) {
  return error == nullptr ? "no cause was given" : text_of(api().error_text(error));
}

}  // namespace cubelet::metal
