// The steps as plain loops, each worked out another way than its kernels, to check them.
#pragma once

#include "../common/picture.hpp"

namespace plain {

example::Picture blur(const example::Picture& picture);
example::Picture edges(const example::Picture& picture);
example::Picture equalise(const example::Picture& picture);

}  // namespace plain
