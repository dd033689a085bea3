#include "backends/cudalike/discover.hpp"

namespace cubelet::cudalike {

backend::Discovery discover(const DriverApi& api, const Survey& survey) {
  if (!survey.why_no_driver.empty()) return {{}, survey.why_no_driver};
  try {
    int count = 0;
    api.device_count(&count);
    std::vector<std::string> names;
    std::string why_absent = survey.why_none;
    for (int index = 0; index < count; ++index) {
      const Candidate gpu = survey.look_at(index);
      names.push_back(gpu.name);
      if (!why_absent.empty()) why_absent = gpu.why_unusable;
    }
    if (!why_absent.empty()) return {{}, why_absent};
    survey.load_compiler();
    return {names};
  } catch (const Error& error) {
    return {{}, error.what()};
  }
}

}  // namespace cubelet::cudalike
