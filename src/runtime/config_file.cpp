// Finding and reading cubelet.toml.
#include <toml++/toml.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "runtime/config.hpp"
#include "support/fail.hpp"

namespace cubelet::runtime {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

/// As the environment would spell it.
std::string text_of(const toml::node& node, std::string_view key, const std::string& origin) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* number = node.as_integer()) return std::to_string(number->get());
  if (const auto* number = node.as_floating_point()) return fmt::format("{}", number->get());
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  if (const auto* list = node.as_array(); list != nullptr && key == "bundles") {
    std::string text;
    for (const toml::node& item : *list) text += text_of(item, "an item of bundles", origin) + ':';
    return text;
  }
  fail(ErrorKind::argument, {}, "{}: {} takes one string, number or boolean. Write `key = value`, under no [section].",
       origin, key);
}

}  // namespace

void apply_config_file(Config& config, const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!is_file(path) || !file) fail(ErrorKind::argument, {}, "the configuration file {} cannot be read.", path);
  std::ostringstream content;
  content << file.rdbuf();
  const std::string text = content.str();
  if (text.find('\0') != std::string::npos) {
    fail(ErrorKind::argument, {}, "{} seems to be in UTF-16. Save it as UTF-8, which TOML requires.", path);
  }

  toml::table table;
  try {
    table = toml::parse(text);
  } catch (const toml::parse_error& error) {
    fail(ErrorKind::argument, {}, "{}:{}: this is not TOML. {}.", path, error.source().begin.line, error.description());
  }
  for (const auto& [key, node] : table) {
    const std::string origin = fmt::format("{}:{}", path, key.source().begin.line);
    apply_setting(config, key.str(), text_of(node, key.str(), origin), origin, fs::path(path).parent_path());
  }
}

std::string find_config_file() {
  if (std::string named = environment("CUBELET_CONFIG"); !named.empty()) return named;
  std::error_code ignored;
  for (fs::path folder = fs::current_path(ignored); !folder.empty(); folder = folder.parent_path()) {
    if (is_file(folder / "cubelet.toml")) return folder / "cubelet.toml";
    if (folder == folder.root_path()) break;
  }
  std::string base = environment("XDG_CONFIG_HOME");
  if (!base.starts_with('/')) base = environment("HOME") + "/.config";
  const std::string users = base + "/cubelet/cubelet.toml";
  return is_file(users) ? users : "";
}

}  // namespace cubelet::runtime
