if(NOT CUBELET_WEBGPU)
  return()
endif()

cubelet_test_program(webgpu_device_test INTERNAL SOURCES device_test.cpp)
target_compile_options(webgpu_device_test PRIVATE -O0)
add_executable(webgpu_speed ${PROJECT_SOURCE_DIR}/bench/webgpu/speed.cpp)
target_link_libraries(webgpu_speed PRIVATE cubelet_objects)

add_library(webgpu_other_release SHARED other_release.cpp)
set_target_properties(webgpu_other_release PROPERTIES OUTPUT_NAME wgpu_native LIBRARY_OUTPUT_DIRECTORY other_release)
cubelet_test(webgpu.other_release COMMAND cubelet_cli devices
             ENVIRONMENT LD_LIBRARY_PATH=$<TARGET_FILE_DIR:webgpu_other_release>
                         DYLD_LIBRARY_PATH=$<TARGET_FILE_DIR:webgpu_other_release>)
set_tests_properties(webgpu.other_release PROPERTIES PASS_REGULAR_EXPRESSION "webgpu is absent: .* 29.0.1, .* release 27")

# The software driver is for Linux. On a Mac, tools/gpu-check runs the programs.
if(APPLE)
  return()
endif()
find_package(Python3 REQUIRED COMPONENTS Interpreter)

set(on_driver ${PROJECT_SOURCE_DIR}/tools/with-driver --if-installed webgpu)
set(bare CUBELET_TEST_WEBGPU_BARE=1)

# Most of the time would go to LLVM's optimiser in the driver, which `nopt` turns off.
function(webgpu_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "COMMAND;ENVIRONMENT")
  cubelet_test(webgpu.${name} COMMAND ${on_driver} ${arg_COMMAND} ENVIRONMENT GALLIVM_PERF=nopt ${arg_ENVIRONMENT} LABELS webgpu)
endfunction()

# The headers lie beside the driver, whose manifest is in share/vulkan/icd.d.
webgpu_test(declarations COMMAND sh -c "\"$0\" -I\"$(dirname \"$VK_DRIVER_FILES\")/../../../include\" \"$@\""
            ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -I${PROJECT_SOURCE_DIR}/src
            ${CMAKE_CURRENT_SOURCE_DIR}/declarations.cc)

webgpu_test(device COMMAND $<TARGET_FILE:webgpu_device_test> ENVIRONMENT ${bare})
# It loses a device, which is said once.
cubelet_fail_on(webgpu.device "at exit.*at exit")

# Small sizes say nothing of speed. This sees that both sides get the same results.
webgpu_test(speed_runs COMMAND $<TARGET_FILE:webgpu_speed> ${PROJECT_SOURCE_DIR}/bench/webgpu 64)
set_tests_properties(webgpu.speed_runs PROPERTIES PASS_REGULAR_EXPRESSION "small launches +[0-9.]+ us")

foreach(program IN LISTS CUBELET_API_PROGRAMS)
  webgpu_test(api.${program} COMMAND $<TARGET_FILE:api_${program}>)
endforeach()
webgpu_test(runtime COMMAND $<TARGET_FILE:runtime_tests>)
webgpu_test(profile COMMAND $<TARGET_FILE:api_block_sum> ENVIRONMENT CUBELET_PROFILE=1)
set_tests_properties(webgpu.profile PROPERTIES PASS_REGULAR_EXPRESSION "tree_sum +1 +[0-9.]*[1-9]")
webgpu_test(random COMMAND $<TARGET_FILE:fuzz> --seed 7000 --count 15 --size 6 ENVIRONMENT CUBELET_CACHE=0)
webgpu_test(random.bare COMMAND $<TARGET_FILE:fuzz> --seed 7100 --count 15 --size 6 --planes 0,4
            ENVIRONMENT CUBELET_CACHE=0 ${bare})
webgpu_test(random.cases COMMAND $<TARGET_FILE:fuzz> ${CUBELET_RANDOM_CASES})

set(suite $<TARGET_FILE:conformance> --gtest_brief=1 --gtest_filter=-HugeBuffers.*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS skipped.txt skipped_without_double.txt)
file(READ skipped.txt always)
file(READ skipped_without_double.txt without_double)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/skipped_when_bare.txt "${always}${without_double}")
webgpu_test(conformance COMMAND ${suite} ENVIRONMENT CUBELET_TEST_SKIPS=${CMAKE_CURRENT_SOURCE_DIR}/skipped.txt)
webgpu_test(conformance.bare COMMAND ${suite}
            ENVIRONMENT ${bare} CUBELET_TEST_SKIPS=${CMAKE_CURRENT_BINARY_DIR}/skipped_when_bare.txt)

cubelet_test(webgpu.chromium LABELS webgpu
             COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/chromium_test.py
                     ${PROJECT_BINARY_DIR}/tests/cache/webgpu.conformance.bare $<TARGET_FILE:cubelet_cli>
                     $<TARGET_FILE:api_block_sum> $<TARGET_FILE:webgpu_device_test>)
set_tests_properties(webgpu.conformance.bare PROPERTIES FIXTURES_SETUP webgpu_shaders COST 200)
set_property(TEST webgpu.chromium APPEND PROPERTY FIXTURES_REQUIRED webgpu_shaders)
