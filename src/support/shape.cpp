#include "support/shape.hpp"

#include <fmt/ranges.h>

#include <ostream>

#include "support/fail.hpp"

namespace cubelet {

void Shape::refuse_another_axis() {
  fail(ErrorKind::limit, {}, "a shape's rank is at most {}. Merge some axes.", detail::max_rank);
}

std::string describe(const Shape& shape) { return fmt::format("({})", fmt::join(shape.begin(), shape.end(), ", ")); }

std::ostream& operator<<(std::ostream& out, const Shape& shape) { return out << describe(shape); }

}  // namespace cubelet
