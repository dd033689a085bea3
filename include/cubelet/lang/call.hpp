// Helpers that are traced once and called, rather than traced again at every use.
#pragma once

#include <cubelet/lang/comptime.hpp>
#include <cubelet/lang/control.hpp>
#include <cubelet/lang/memory.hpp>
#include <string>
#include <tuple>
#include <vector>

namespace cubelet {
namespace detail {

/// The compiler's own description of a function that names `Function`, from which `function_name` takes the name.
template <auto Function>
constexpr const char* signature_naming() {
  return __PRETTY_FUNCTION__;
}
CUBELET_API std::string function_name(const char* signature);

/// One call. Arguments are passed in order; if the helper must be traced, they are then taken in the same order.
class CUBELET_API CallSite : Construct {
 public:
  CallSite(const void* helper, const char* signature);

  void pass(Place variable);
  void pass(const View& view);
  void pass(const void* bytes, std::size_t size);

  /// Starts the helper's body, unless it was traced for arguments like these before.
  bool begin_body();
  Place take_variable();
  View take_view();
  void end_body(const Place* result);

  /// Records the call, and gives a variable with its result if it has one.
  Place finish();

 private:
  const char* signature_;
  std::string key_;
  std::vector<Value> arguments_;
  std::vector<std::uint32_t> passed_;  ///< The places and views.
  std::size_t taken_ = 0, next_parameter_ = 0;
};

template <class Parameter>
struct CallArgument {
  static_assert(never<Parameter>, "A called helper takes Vars, Arrays, Tensors and Comptimes, by value or const&.");
};
template <class T>
struct CallArgument<Var<T>> {
  static void pass(CallSite& site, const Var<T>& argument) { site.pass(argument.place()); }
  static Var<T> take(CallSite& site, const Var<T>& /*argument*/) { return Var<T>(site.take_variable()); }
};
template <class Memory>
  requires requires(Memory memory) { Memory(memory.view()); }
struct CallArgument<Memory> {
  static void pass(CallSite& site, const Memory& argument) { site.pass(argument.view()); }
  static Memory take(CallSite& site, const Memory& /*argument*/) { return Memory(site.take_view()); }
};
template <class T>
struct CallArgument<Comptime<T>> {
  static_assert(std::is_trivially_copyable_v<T>, "A called helper's Comptime must be trivially copyable.");
  static void pass(CallSite& site, const Comptime<T>& argument) { site.pass(&*argument, sizeof(T)); }
  static Comptime<T> take(CallSite& /*site*/, const Comptime<T>& argument) { return argument; }
};

template <auto Helper, class Result, class... Parameters>
auto caller_of(Result (* /*helper*/)(Parameters...)) {
  static_assert(std::is_void_v<Result> || is_var<Result>, "A called helper returns a Var or nothing.");
  static_assert((std::is_convertible_v<const std::remove_cvref_t<Parameters>&, Parameters> && ...),
                "A called helper cannot change its caller's variables. Return the new value.");
  return [](const std::remove_cvref_t<Parameters>&... arguments) {
    static char identity = 0;
    CallSite site(&identity, signature_naming<Helper>());
    (CallArgument<std::remove_cvref_t<Parameters>>::pass(site, arguments), ...);
    if (site.begin_body()) {
      const std::tuple<std::remove_cvref_t<Parameters>...> parameters{
          CallArgument<std::remove_cvref_t<Parameters>>::take(site, arguments)...};
      if constexpr (std::is_void_v<Result>) {
        std::apply(Helper, parameters);
        site.end_body(nullptr);
      } else {
        const Place result = std::apply(Helper, parameters).place();
        site.end_body(&result);
      }
    }
    return static_cast<Result>(site.finish());
  };
}

}  // namespace detail

/// `Helper(arguments...)` as a real call: the helper is traced and compiled once for each combination of arrays,
/// vector widths and `Comptime` values. One with a barrier, a `return_` or a local array is traced once, then inlined.
/// One that declares a shared array is traced at each call.
template <auto Helper, class... Arguments>
auto call(const Arguments&... arguments) {
  return detail::caller_of<Helper>(+Helper)(arguments...);
}

}  // namespace cubelet
