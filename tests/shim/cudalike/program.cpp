#include "program.hpp"

#include <dlfcn.h>

#include <cstring>

#include "names.hpp"

namespace shim {

using cubelet::cudalike::ProgramHandle;

std::string entry_point_of(const std::string& source) {
  const std::size_t start = source.find_first_not_of(") \n", source.find(')', source.find("__launch_bounds__(")));
  return source.substr(start, source.find('(', start) - start);
}

bool real_one_accepts(void* library, const char* size_symbol, cubelet::cudalike::OpaqueProgram& program,
                      const std::vector<const char*>& options) {
  cubelet::cudalike::RtcApi api;
#define SHIM_LOAD(name, cuda, hip, ...) \
  api.name = reinterpret_cast<decltype(api.name)>(dlsym(library, SHIM_NAME(#cuda, #hip)));
  CUBELET_CUDALIKE_RTC_FUNCTIONS(SHIM_LOAD)
  const auto image_size = reinterpret_cast<decltype(api.log_size)>(dlsym(library, size_symbol));
  ProgramHandle real = nullptr;
  std::size_t size = 0;
  api.create(&real, program.source.c_str(), "kernel.cu", 0, nullptr, nullptr);
  const bool accepted = api.compile(real, static_cast<int>(options.size()), options.data()) == 0 &&
                        image_size(real, &size) == 0 && size > 0;
  const std::string image_symbol(size_symbol, std::strlen(size_symbol) - std::strlen("Size"));
  program.image.resize(accepted ? size : 0);
  if (accepted) reinterpret_cast<decltype(api.log)>(dlsym(library, image_symbol.c_str()))(real, program.image.data());
  api.log_size(real, &size);
  program.log.resize(size);
  if (size > 0) api.log(real, program.log.data());
  api.destroy(&real);
  return accepted;
}

int size_of(const std::string& text, std::size_t* size) { return *size = text.size() + 1, 0; }
int copy(const std::string& text, char* to) { return std::strcpy(to, text.c_str()), 0; }

#pragma GCC visibility push(default)
extern "C" {

int SHIM_NAME(nvrtcCreateProgram, hiprtcCreateProgram)(ProgramHandle* program, const char* source, const char*, int,
                                                       const char* const*, const char* const*) {
  return *program = new cubelet::cudalike::OpaqueProgram{source}, 0;
}
int SHIM_NAME(nvrtcDestroyProgram, hiprtcDestroyProgram)(ProgramHandle* program) {
  return delete *program, *program = nullptr, 0;
}

int SHIM_NAME(nvrtcGetProgramLogSize, hiprtcGetProgramLogSize)(ProgramHandle program, std::size_t* size) {
  return size_of(program->log, size);
}
int SHIM_NAME(nvrtcGetProgramLog, hiprtcGetProgramLog)(ProgramHandle program, char* to) {
  return copy(program->log, to);
}
}
#pragma GCC visibility pop

}  // namespace shim
