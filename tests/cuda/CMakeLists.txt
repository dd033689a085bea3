if(NOT CUBELET_CUDA OR APPLE)
  return()
endif()

set(vendor cuda)
set(kit "the CUDA 13 toolkit")
set(kit_variable CUDA_HOME)
include(../cudalike/tests.cmake)

# tools/setup installs what is missing in the last of these.
set(roots $ENV{CUDA_HOME} /usr/local/cuda ${cache}/cubelet/cuda ${cache}/cubelet/cuda/targets/${CMAKE_SYSTEM_PROCESSOR}-linux)
find_program(CUBELET_NVCC nvcc HINTS ${roots} PATH_SUFFIXES bin)
find_program(CUBELET_NVDISASM nvdisasm HINTS ${roots} PATH_SUFFIXES bin)
find_file(CUBELET_NVRTC NAMES libnvrtc.so.13 HINTS ${roots} PATH_SUFFIXES lib64 lib)
find_path(CUBELET_CUDA_HEADERS nvrtc.h HINTS ${roots} PATH_SUFFIXES include)

set(peers ${PROJECT_SOURCE_DIR}/bench/cuda)
get_filename_component(nvrtc_folder "${CUBELET_NVRTC}" DIRECTORY)

vendor_test(declarations NEEDS CUDA_HEADERS
          COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -I${PROJECT_SOURCE_DIR}/src -I${PROJECT_SOURCE_DIR}/include -I${CUBELET_CUDA_HEADERS}
                  ${CMAKE_CURRENT_SOURCE_DIR}/declarations.cc)

cubelet_test_program(cuda_code_test INTERNAL SOURCES code_test.cpp)
cubelet_test_program(cuda_device_test SOURCES device_test.cpp ../cudalike/device_test.cpp)
add_executable(cuda_speed ${peers}/speed.cpp)
target_link_libraries(cuda_speed PRIVATE cubelet_objects)
add_library(cuda_library MODULE EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/bench/library/bridge.cpp)
target_link_libraries(cuda_library PRIVATE cubelet::cubelet)
target_compile_options(cuda_code_test PRIVATE -O0)
target_compile_options(cuda_device_test PRIVATE -O0)

vendor_test(code NEEDS NVRTC NVCC NVDISASM COMMAND cuda_code_test
          ENVIRONMENT NVCC=${CUBELET_NVCC} NVDISASM=${CUBELET_NVDISASM} PEERS=${peers} LD_LIBRARY_PATH=${nvrtc_folder})
cubelet_test_program(cuda_library_code_test SOURCES library_code_test.cpp)
target_compile_options(cuda_library_code_test PRIVATE -O0)
vendor_test(library_code NEEDS NVRTC NVDISASM COMMAND ${on_shim} $<TARGET_FILE:cuda_library_code_test>
          ENVIRONMENT NVDISASM=${CUBELET_NVDISASM} CUBELET_SHIM_NVRTC=${CUBELET_NVRTC} CUBELET_SHIM_GPUS=90,80
                      CUBELET_SHIM_PROCESSORS=132 CUBELET_SHIM_CUBINS=. CUBELET_CACHE=0)
vendor_test(device COMMAND ${on_shim} $<TARGET_FILE:cuda_device_test> ENVIRONMENT CUBELET_SHIM_GPUS=90,75,130)
# The shim's times mean nothing. This sees that the benchmark gets to its end.
vendor_test(speed_runs COMMAND ${on_shim} $<TARGET_FILE:cuda_speed> ${peers} 32)
set_tests_properties(cuda.speed_runs PROPERTIES PASS_REGULAR_EXPRESSION "compiling, against")

foreach(program IN LISTS CUBELET_API_PROGRAMS)
  vendor_test(api.${program} COMMAND ${on_shim} $<TARGET_FILE:api_${program}>)
endforeach()
vendor_test(runtime COMMAND ${on_shim} $<TARGET_FILE:runtime_tests>)
vendor_test(random COMMAND ${on_shim} $<TARGET_FILE:fuzz> --seed 6000 --count 40 ENVIRONMENT CUBELET_CACHE=0)

# With NVRTC, each kernel is also compiled to a cubin. The shim compiles a text once, so later runs cost little more.
set(suite ${on_shim} $<TARGET_FILE:conformance> --gtest_brief=1)
set(skips CUBELET_TEST_SKIPS=${CMAKE_CURRENT_SOURCE_DIR}/skipped_on_sm)
vendor_test(conformance COMMAND ${suite} --gtest_filter=-HugeBuffers.* ENVIRONMENT ${skips}_90.txt)
foreach(architecture 80 90)
  vendor_test(conformance.sm_${architecture} NEEDS NVRTC COMMAND ${suite} --gtest_filter=-HugeBuffers.*
            ENVIRONMENT CUBELET_SHIM_GPUS=${architecture} CUBELET_SHIM_NVRTC=${CUBELET_NVRTC} ${skips}_${architecture}.txt)
  set_tests_properties(cuda.conformance.sm_${architecture} PROPERTIES DEPENDS cuda.conformance)
endforeach()
set(shard 0)
foreach(architecture 75 86 89 100 120)
  math(EXPR shard "${shard} + 1")
  vendor_test(conformance.sample_for_sm_${architecture} NEEDS NVRTC COMMAND ${suite} --gtest_filter=-HugeBuffers.*
            ENVIRONMENT CUBELET_SHIM_GPUS=${architecture} CUBELET_SHIM_NVRTC=${CUBELET_NVRTC} GTEST_TOTAL_SHARDS=20
                        GTEST_SHARD_INDEX=${shard})
endforeach()
