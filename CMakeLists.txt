cmake_minimum_required(VERSION 3.21)
project(cubelet VERSION 0.1.0 DESCRIPTION "Compute kernels in C++, on every GPU and the CPU's vector units" LANGUAGES C CXX)

option(CUBELET_CPU "Build the CPU back end, which needs LLVM 19 or later" ON)
option(CUBELET_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(CUBELET_WARNINGS_AS_ERRORS "Fail on a warning in the library" OFF)

add_subdirectory(src)
if(CUBELET_BUILD_TESTS AND EXISTS ${PROJECT_SOURCE_DIR}/tests/CMakeLists.txt)
  enable_testing()
  add_subdirectory(tests)
endif()
