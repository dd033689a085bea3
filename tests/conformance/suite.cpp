#include "suite.hpp"

#include <cmath>
#include <iomanip>

namespace cubelet::suite {
namespace {

void answer(Array<int> out) { out[0] = 42; }

}  // namespace

testing::AssertionResult same_numbers(const Numbers& got, const Numbers& want, std::size_t columns) {
  if (got.size() != want.size()) return testing::AssertionFailure() << got.size() << " numbers, not " << want.size();
  std::ostringstream faults;
  int count = 0;
  for (std::size_t i = 0; i < got.size(); ++i) {
    const bool same =
        std::isnan(want[i]) ? std::isnan(got[i]) : got[i] == want[i] && std::signbit(got[i]) == std::signbit(want[i]);
    if (same || ++count > 8) continue;
    faults << std::setprecision(20) << "\n  row " << i / columns << ", column " << i % columns << " is " << got[i]
           << ", not " << want[i];
  }
  return count == 0 ? testing::AssertionSuccess() : testing::AssertionFailure() << count << " differ:" << faults.str();
}

testing::AssertionResult fails(ErrorKind kind, const std::vector<std::string>& words,
                               const std::function<void()>& action) {
  try {
    action();
    device().sync();
    return testing::AssertionFailure() << "nothing was thrown";
  } catch (const Error& error) {
    const std::string message = error.what();
    if (error.kind() != kind)
      return testing::AssertionFailure() << "kind " << static_cast<int>(error.kind()) << ": " << message;
    for (const std::string& word : words) {
      if (message.find(word) == std::string::npos)
        return testing::AssertionFailure() << "no '" << word << "' in: " << message;
    }
  }
  const Buffer<int> out = filled(1);
  device().launch<answer>(one_unit, out);
  return holds(out, {42}) << " in the launch after the error";
}

std::string line(int offset, const char* file, int number) {
  const std::string path = file;
  return path.substr(path.rfind('/') + 1) + ":" + std::to_string(number + offset) + ":";
}

}  // namespace cubelet::suite
