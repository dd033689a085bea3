if(NOT CUBELET_VULKAN)
  return()
endif()

cubelet_test_program(vulkan_code_test INTERNAL SOURCES code_test.cpp)
cubelet_test_program(vulkan_device_test INTERNAL SOURCES device_test.cpp spy.cpp)
target_compile_options(vulkan_code_test PRIVATE -O0)
target_compile_options(vulkan_device_test PRIVATE -O0)
add_executable(vulkan_speed ${PROJECT_SOURCE_DIR}/bench/vulkan/speed.cpp)
target_link_libraries(vulkan_speed PRIVATE cubelet_objects)
find_package(fmt REQUIRED)
add_executable(vulkan_against_cuda ${PROJECT_SOURCE_DIR}/bench/vulkan/against_cuda.cpp)
target_link_libraries(vulkan_against_cuda PRIVATE cubelet::cubelet fmt::fmt)

# The software driver is for Linux. On a Mac, tools/gpu-check runs the programs.
if(APPLE)
  return()
endif()

# Runs on lavapipe under the validation layers, which also put every module through spirv-val, and fails on any message
# of theirs. Most of the time would go to LLVM's optimiser in the driver, which `nopt` turns off.
#   vulkan_test(NAME COMMAND program argument... [ENVIRONMENT NAME=value...] [SAYS regex])
function(vulkan_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" SAYS "COMMAND;ENVIRONMENT")
  cubelet_test(vulkan.${name} COMMAND ${PROJECT_SOURCE_DIR}/tools/with-driver --validate --if-installed vulkan ${arg_COMMAND}
               ENVIRONMENT GALLIVM_PERF=nopt VK_KHRONOS_VALIDATION_CHECK_SHADERS_CACHING=false ${arg_ENVIRONMENT} LABELS vulkan)
  if(arg_SAYS)
    set_tests_properties(vulkan.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${arg_SAYS}")
  else()
    cubelet_fail_on(vulkan.${name} "Validation (Error|Warning)")
  endif()
endfunction()

# Synchronisation validation sees only what goes through descriptors, as all does on a bare device.
set(bare CUBELET_VULKAN_WITHOUT=all)

# The headers lie beside the driver, whose manifest is in share/vulkan/icd.d.
vulkan_test(declarations COMMAND sh -c "\"$0\" -I\"$(dirname \"$VK_DRIVER_FILES\")/../../../include\" \"$@\""
            ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -I${PROJECT_SOURCE_DIR}/src
            ${CMAKE_CURRENT_SOURCE_DIR}/declarations.cc)

vulkan_test(code COMMAND $<TARGET_FILE:vulkan_code_test>)
vulkan_test(device COMMAND $<TARGET_FILE:vulkan_device_test>)
# The layers may crash on what they have just reported.
set(sabotage sh -c "\"$0\" \"$@\" || true" $<TARGET_FILE:vulkan_device_test> --gtest_also_run_disabled_tests)
vulkan_test(layers_see_hazards COMMAND ${sabotage} --gtest_filter=*WithoutBarriers SAYS "Validation Error: . SYNC-HAZARD")
vulkan_test(layers_run_spirv_val COMMAND ${sabotage} --gtest_filter=*WithAnInvalidModule SAYS "Validation Error.*spirv-val")

# Small sizes say nothing of speed. This sees that both sides get the same results.
vulkan_test(speed_runs COMMAND $<TARGET_FILE:vulkan_speed> ${PROJECT_SOURCE_DIR}/bench/vulkan 64
            ENVIRONMENT VK_LOADER_LAYERS_DISABLE=* SAYS "small launches +[0-9.]+ us")
if(CUBELET_CUDA AND NOT CUBELET_SANITIZE)
  vulkan_test(against_cuda_runs COMMAND ${PROJECT_SOURCE_DIR}/tools/with-shim cuda $<TARGET_FILE:vulkan_against_cuda> 16 vulkan:0
              ENVIRONMENT CUBELET_BUILD=${PROJECT_BINARY_DIR} VK_LOADER_LAYERS_DISABLE=* SAYS "rms_norm, 10 times")
endif()

foreach(program IN LISTS CUBELET_API_PROGRAMS)
  vulkan_test(api.${program} COMMAND $<TARGET_FILE:api_${program}>)
endforeach()
vulkan_test(runtime COMMAND $<TARGET_FILE:runtime_tests>)
vulkan_test(runtime.bare COMMAND $<TARGET_FILE:runtime_tests> --gtest_filter=Streams.*:Graphs.*:Buffers.*:Copies.*:Launches.*
            ENVIRONMENT ${bare})
vulkan_test(random COMMAND $<TARGET_FILE:fuzz> --seed 8000 --count 30 --size 4 ENVIRONMENT CUBELET_CACHE=0)
vulkan_test(random.bare COMMAND $<TARGET_FILE:fuzz> --seed 8100 --count 15 --size 4 ENVIRONMENT CUBELET_CACHE=0 ${bare})
# With planes of 16, lavapipe 26 overruns its stack on some 64-bit operations.
vulkan_test(random.planes_of_16 COMMAND $<TARGET_FILE:fuzz> --seed 8200 --count 15 --size 2
            ENVIRONMENT CUBELET_CACHE=0 LP_NATIVE_VECTOR_WIDTH=512 CUBELET_VULKAN_WITHOUT=int64)
vulkan_test(random.cases COMMAND $<TARGET_FILE:fuzz> ${CUBELET_RANDOM_CASES})

# vulkan_conformance(NAME FILTER PLANE_WIDTH [ENVIRONMENT NAME=value...] [SKIPS test...])
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS skipped.txt)
function(vulkan_conformance name filter width)
  cmake_parse_arguments(PARSE_ARGV 3 arg "" "" "ENVIRONMENT;SKIPS")
  foreach(other 4 8 16 32 64)
    if(NOT other EQUAL width)
      list(APPEND arg_SKIPS KnownCases/PlaneWidth.AReductionGivesTheSameSum/${other})
    endif()
  endforeach()
  file(READ skipped.txt always)
  string(JOIN "\n" skips "${always}" ${arg_SKIPS})
  file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/${name}.skipped.txt "${skips}\n")
  vulkan_test(${name} COMMAND $<TARGET_FILE:conformance> --gtest_brief=1 --gtest_filter=${filter}
              ENVIRONMENT CUBELET_TEST_SKIPS=${CMAKE_CURRENT_BINARY_DIR}/${name}.skipped.txt ${arg_ENVIRONMENT})
endfunction()

vulkan_conformance(conformance -HugeBuffers.* 8)
set_tests_properties(vulkan.conformance PROPERTIES COST 200)  # The longest entry starts first.
set(of_planes Planes.*:*PlaneWidth.*:Barriers.*:KnownCases.Units*:Pipelines.OnePlane*)
vulkan_conformance(conformance.planes_of_4 ${of_planes} 4 ENVIRONMENT LP_NATIVE_VECTOR_WIDTH=128)
vulkan_conformance(conformance.planes_of_16 ${of_planes} 16 ENVIRONMENT LP_NATIVE_VECTOR_WIDTH=512)
vulkan_conformance(conformance.bare Arguments.*:Atomics.*:Barriers.*:Debugging.*:Grids.*:Memory.*:Structs.*:Planes.*:*PlaneWidth.*:Integers.OperationsOnI64*
                   1 ENVIRONMENT ${bare} SKIPS Atomics.NoUpdateOfSixtyFourBitsIsLost Planes.MinAndMaxGiveNanOnlyIfEveryUnitHasOne)
