// Being lenient about how people type names.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace cubelet {

/// In lower case, without the white space around it.
std::string normalised(std::string_view text);

/// The one of `names`, which is not empty, that the fewest edits turn `text` into. A swap of neighbours is one edit.
std::string nearest_name(std::string_view text, std::span<const std::string> names);

}  // namespace cubelet
