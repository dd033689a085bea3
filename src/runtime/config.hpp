// Where settings come from.
#pragma once

#include <cubelet/runtime/config.hpp>
#include <string_view>

namespace cubelet::runtime {

/// Sets one key from its text. `origin` starts any error: "cubelet.toml:3". A relative path starts from `folder`.
void apply_setting(Config& config, std::string_view key, const std::string& text, const std::string& origin,
                   const std::string& folder = "");

/// Sets what the TOML file at `path` sets.
void apply_config_file(Config& config, const std::string& path);

/// The file that CUBELET_CONFIG names, or the nearest `cubelet.toml` from the working folder up, or the one in the
/// user's configuration folder. Empty if there is none.
std::string find_config_file();

/// The value of an environment variable, or "" if it is not set.
std::string environment(const std::string& name);

}  // namespace cubelet::runtime
