#pragma once

#include <concepts>
#include <cstddef>
#include <cubelet/codegen/definition.hpp>

namespace cubelet {

/// Turns a kernel's definition into code for one target. It needs no device.
template <class C>
concept Compiler = std::default_initializable<C> && std::copyable<C> &&
                   requires(const C compiler, const KernelDefinition& definition, Elem elem, std::ostream& out) {
                     { compiler.compile(definition) } -> std::same_as<typename C::Representation>;
                     { C::elem_size(elem) } -> std::convertible_to<std::size_t>;
                     { compiler.max_shared_memory_size() } -> std::convertible_to<std::size_t>;
                     out << compiler;
                   };

}  // namespace cubelet
