#pragma once

#include <functional>

#include "node.hpp"

namespace cubelet::fuzz {

/// Cuts parts from `program`, and simplifies others, for as long as the result `still_fails`.
Node shrink(Node program, const std::function<bool(const Node&)>& still_fails);

}  // namespace cubelet::fuzz
