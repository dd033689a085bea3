find_package(GTest REQUIRED)

# Builds a GoogleTest program against the public library, or with INTERNAL against its objects and the headers of src/.
#   cubelet_test_program(NAME [INTERNAL] SOURCES file... [LIBRARIES target...])
function(cubelet_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg INTERNAL "" "SOURCES;LIBRARIES")
  add_executable(${name} ${arg_SOURCES})
  if(arg_INTERNAL)
    target_link_libraries(${name} PRIVATE cubelet_objects)
  else()
    target_link_libraries(${name} PRIVATE cubelet::cubelet)
  endif()
  target_link_libraries(${name} PRIVATE GTest::gtest_main ${arg_LIBRARIES})
  # Expected values are worked out on the host, which must not fuse them.
  target_compile_options(${name} PRIVATE -Wall -Wextra -ffp-contract=off
                         $<$<BOOL:${CUBELET_WARNINGS_AS_ERRORS}>:-Werror>)
  set_target_properties(${name} PROPERTIES CXX_EXTENSIONS OFF)
endfunction()

# Makes an entry fail if its output matches a regular expression.
function(cubelet_fail_on name pattern)
  set_property(TEST ${name} APPEND PROPERTY FAIL_REGULAR_EXPRESSION "${pattern}")
endfunction()

# Adds a ctest entry. Every pass is verified, the cache lies in the build folder, and the exit status 77 means skipped.
# The target LABEL_tests builds the programs of the entries with that label.
#   cubelet_test(NAME COMMAND program argument... [ENVIRONMENT NAME=value...] [LABELS label...] [TIMEOUT seconds])
function(cubelet_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" TIMEOUT "COMMAND;ENVIRONMENT;LABELS")
  if(NOT arg_TIMEOUT)
    set(arg_TIMEOUT 900)
  endif()
  set(environment CUBELET_VERIFY=1 CUBELET_CACHE_DIR=${PROJECT_BINARY_DIR}/tests/cache/${name} ${arg_ENVIRONMENT})
  add_test(NAME ${name} COMMAND ${arg_COMMAND})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${environment}" LABELS "${arg_LABELS}" TIMEOUT ${arg_TIMEOUT}
                       SKIP_RETURN_CODE 77 FIXTURES_REQUIRED empty_cache)
  # GoogleTest passes if its filter matches nothing.
  cubelet_fail_on(${name} " 0 tests from 0 test suites")
  list(GET arg_COMMAND 0 program)
  foreach(label IN LISTS arg_LABELS)
    if(NOT TARGET ${label}_tests)
      add_custom_target(${label}_tests)
    endif()
    if(TARGET ${program})
      add_dependencies(${label}_tests ${program})
    endif()
  endforeach()
endfunction()

# A kernel that an earlier build compiled would hide a change to the compiler.
add_test(NAME empty_cache COMMAND ${CMAKE_COMMAND} -E rm -rf ${PROJECT_BINARY_DIR}/tests/cache)
set_tests_properties(empty_cache PROPERTIES FIXTURES_SETUP empty_cache)

set(CUBELET_API_PROGRAMS arguments autotune block_sum checker codegen control_flow cuda_source errors gelu matrix ops
    runtime tensor_map tensor_view)

# Shrunk random programs that once failed.
file(GLOB CUBELET_RANDOM_CASES CONFIGURE_DEPENDS random/cases/*.txt)

# The devices that need no driver.
set(CUBELET_TEST_DEVICES reference)
if(CUBELET_CPU)
  list(APPEND CUBELET_TEST_DEVICES cpu)
endif()

# The instruction sets below this processor's own, for CUBELET_CPU_TARGET.
set(CUBELET_TEST_LOWER_TARGETS)
# Those that it lacks, but whose LLVM IR it can run, for CUBELET_TEST_CPU_AS.
set(CUBELET_TEST_OTHER_TARGETS)
if(CUBELET_CPU AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64" AND EXISTS /proc/cpuinfo)
  file(STRINGS /proc/cpuinfo features REGEX "^flags" LIMIT_COUNT 1)
  list(APPEND CUBELET_TEST_LOWER_TARGETS sse4)
  if(features MATCHES " avx512vl")
    list(APPEND CUBELET_TEST_LOWER_TARGETS avx2)
    list(APPEND CUBELET_TEST_OTHER_TARGETS neon)
  elseif(features MATCHES " avx2")
    list(APPEND CUBELET_TEST_OTHER_TARGETS avx512 neon)
  endif()
endif()

file(GLOB unit_sources CONFIGURE_DEPENDS unit/*.cpp)
if(unit_sources)
  cubelet_test_program(unit_tests INTERNAL SOURCES ${unit_sources})
  cubelet_test(unit COMMAND unit_tests LABELS core)
endif()

file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  get_filename_component(folder ${list} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
