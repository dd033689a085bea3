# Defines the target `cubelet_llvm`. Asks llvm-config rather than LLVM's CMake package, which on Debian fails unless
# tools that Cubelet does not use are installed too. Set CUBELET_LLVM_CONFIG to choose an installation.
# Homebrew keeps its LLVM off the path.
file(GLOB homebrew_llvm /opt/homebrew/opt/llvm@19/bin /usr/local/opt/llvm@19/bin)
find_program(CUBELET_LLVM_CONFIG NAMES llvm-config-19 llvm-config-20 llvm-config-21 llvm-config
             HINTS ${homebrew_llvm} PATHS /opt/homebrew/opt/llvm/bin /usr/local/opt/llvm/bin)
set(advice "Install it (tools/setup does), or configure with -DCUBELET_CPU=OFF.")
if(NOT CUBELET_LLVM_CONFIG)
  message(FATAL_ERROR "The CPU back end needs LLVM 19 or later. ${advice}")
endif()

foreach(question version includedir libdir)
  execute_process(COMMAND ${CUBELET_LLVM_CONFIG} --${question} OUTPUT_VARIABLE llvm_${question}
                  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endforeach()
if(llvm_version VERSION_LESS 19)
  message(FATAL_ERROR "The CPU back end needs LLVM 19 or later, but ${CUBELET_LLVM_CONFIG} is ${llvm_version}. ${advice}")
endif()

find_library(CUBELET_LLVM_LIBRARY LLVM PATHS ${llvm_libdir} NO_DEFAULT_PATH REQUIRED)
add_library(cubelet_llvm INTERFACE IMPORTED GLOBAL)
# Debian's libc++ puts its cxxabi.h in that folder, where it must not hide the one of the C++ library in use.
if(EXISTS ${llvm_includedir}/cxxabi.h)
  target_compile_options(cubelet_llvm INTERFACE -idirafter${llvm_includedir})
else()
  target_include_directories(cubelet_llvm SYSTEM INTERFACE ${llvm_includedir})
endif()
# Debian's is a link into the system's folder. A search path to the link would hide from dpkg which package is needed.
file(REAL_PATH ${CUBELET_LLVM_LIBRARY} llvm_library)
target_link_libraries(cubelet_llvm INTERFACE ${llvm_library})
