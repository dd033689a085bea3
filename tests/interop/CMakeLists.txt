find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(python ${Python3_EXECUTABLE} -B)
set(here ${CMAKE_CURRENT_SOURCE_DIR})

cubelet_test_program(interop_tests SOURCES memory_test.cpp stream_test.cpp LIBRARIES ${CMAKE_DL_LIBS})
target_compile_options(interop_tests PRIVATE -O0)
foreach(device IN LISTS CUBELET_TEST_DEVICES ITEMS check)
  cubelet_test(interop.${device} COMMAND interop_tests --gtest_filter=-ForeignStreams.* LABELS core
               ENVIRONMENT CUBELET_DEVICE=${device} CUBELET_CHECK_RANGE=0)
endforeach()
if(APPLE)
  return()
endif()

function(test_on_shim vendor gpus)
  cubelet_test(interop.${vendor} COMMAND ${PROJECT_SOURCE_DIR}/tools/with-shim ${vendor} $<TARGET_FILE:interop_tests>
               ENVIRONMENT CUBELET_BUILD=${PROJECT_BINARY_DIR} CUBELET_SHIM_GPUS=${gpus})
endfunction()
if(CUBELET_CUDA)
  test_on_shim(cuda 90,75)
endif()
if(CUBELET_HIP)
  test_on_shim(hip gfx942,gfx1100)
endif()

add_executable(ahead_kernel ${PROJECT_SOURCE_DIR}/examples/ahead_of_time/kernel.cpp)
target_link_libraries(ahead_kernel PRIVATE cubelet::cubelet)
target_compile_options(ahead_kernel PRIVATE ${cubelet_warnings} -O0)
set(ahead PROGRAM=$<TARGET_FILE:cubelet_cli> KERNEL=$<TARGET_FILE:ahead_kernel> COMPILER=${CMAKE_CXX_COMPILER})
cubelet_test(interop.ahead.layout COMMAND ${python} ${here}/ahead_test.py Layout ENVIRONMENT ${ahead})
if(CUBELET_CUDA)
  set(command ${python} ${here}/ahead_test.py OnCuda)
  if(NOT CUBELET_CUDA_HEADERS)
    set(command sh -c "echo 'SKIPPED: cuda.h was not found. Set CUDA_HOME, or run tools/setup cuda.' && exit 77")
  endif()
  cubelet_test(interop.ahead.cuda COMMAND ${command}
               ENVIRONMENT ${ahead} CUDA_HEADERS=${CUBELET_CUDA_HEADERS} SHIM=${PROJECT_BINARY_DIR}/tests/shim/cuda)
endif()

# A sanitized library cannot be loaded by a program that is not.
if(NOT CUBELET_CPU OR CUBELET_SANITIZE)
  return()
endif()
cubelet_test(interop.ahead.cpu COMMAND ${python} ${here}/ahead_test.py OnCpu ENVIRONMENT ${ahead})
cubelet_test(interop.clang_lambdas COMMAND ${here}/lambdas_test $<TARGET_FILE:cubelet> -I${PROJECT_SOURCE_DIR}/include
             ENVIRONMENT CUBELET_DEVICE=reference)

add_library(llvm_probe MODULE llvm_probe.cpp)
target_link_libraries(llvm_probe PRIVATE cubelet::cubelet)
target_compile_options(llvm_probe PRIVATE ${cubelet_warnings} -O0)
if(CUBELET_VULKAN)
  cubelet_test(interop.beside_lavapipe ENVIRONMENT CUBELET_CACHE=0 MESA_SHADER_CACHE_DISABLE=true
               COMMAND ${PROJECT_SOURCE_DIR}/tools/with-driver --if-installed vulkan
                       ${python} ${here}/llvm_test.py $<TARGET_FILE:llvm_probe> lavapipe)
endif()
cubelet_test(interop.beside_llvmlite ENVIRONMENT CUBELET_CACHE=0
             COMMAND ${here}/with-python python -B ${here}/llvm_test.py $<TARGET_FILE:llvm_probe> llvmlite)
cubelet_test(interop.declarations
             COMMAND ${here}/with-python sh -c "$0 -std=c++20 -fsyntax-only -idirafter $PYTHON_PREFIX/include \"$@\""
                     ${CMAKE_CXX_COMPILER} -I${PROJECT_SOURCE_DIR}/include -I${PROJECT_SOURCE_DIR}/src ${here}/declarations.cc)
if(CUBELET_INSTALL)
  cubelet_test(interop.python COMMAND ${here}/with-python ${here}/python_example ${PROJECT_BINARY_DIR}
               ENVIRONMENT CXX=${CMAKE_CXX_COMPILER})
endif()
