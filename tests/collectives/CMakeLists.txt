if(NOT TARGET cubelet::collectives)
  cubelet_test(collectives COMMAND sh -c "echo 'SKIPPED: MPI was not found. Run tools/setup examples.' && exit 77")
  return()
endif()
find_package(MPI REQUIRED COMPONENTS CXX)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(with_ranks ${PROJECT_SOURCE_DIR}/tools/with-ranks)

cubelet_test_program(collectives_test SOURCES group_test.cpp LIBRARIES cubelet::collectives)
target_compile_options(collectives_test PRIVATE -O0)
add_executable(collectives_endings endings.cpp)
target_link_libraries(collectives_endings PRIVATE cubelet::collectives MPI::MPI_CXX)

set(suite $<TARGET_FILE:collectives_test> --gtest_brief=1)
set(small --gtest_filter=-*Large*)
if(CUBELET_CPU)
  cubelet_test(collectives.cpu COMMAND ${with_ranks} 3 ${suite} ENVIRONMENT CUBELET_DEVICE=cpu EXPECTED=MPI TIMEOUT 120)
endif()
cubelet_test(collectives.check COMMAND ${with_ranks} 2 ${suite} ${small} ENVIRONMENT CUBELET_DEVICE=check EXPECTED=MPI
             TIMEOUT 120)
cubelet_test(collectives.endings ENVIRONMENT CUBELET_DEVICE=reference
             COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/endings_test.py ${with_ranks} $<TARGET_FILE:collectives_endings>)

if(NOT CUBELET_CUDA OR APPLE)
  return()
endif()
set(vendor cuda)
set(kit NCCL)
set(kit_variable NCCL_HOME)
include(../cudalike/tests.cmake)

# It lies beside the fake driver, where tools/with-shim finds it.
add_library(shim_nccl MODULE fake_nccl.cpp)
target_compile_features(shim_nccl PRIVATE cxx_std_20)
target_compile_options(shim_nccl PRIVATE -O0 ${cubelet_warnings})
target_include_directories(shim_nccl PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(shim_nccl PRIVATE cubelet::cubelet MPI::MPI_CXX ${CMAKE_DL_LIBS})
set_target_properties(shim_nccl PROPERTIES PREFIX "" OUTPUT_NAME libnccl.so.2 SUFFIX ""
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/shim/cuda)

set(roots $ENV{NCCL_HOME} $ENV{CUDA_HOME} /usr/local/cuda ${cache}/cubelet/cuda
          ${cache}/cubelet/cuda/targets/${CMAKE_SYSTEM_PROCESSOR}-linux)
find_path(CUBELET_NCCL_HEADERS nccl.h HINTS ${roots} PATH_SUFFIXES include)
find_path(CUBELET_CUDART_HEADERS cuda_runtime.h HINTS ${roots} PATH_SUFFIXES include)
vendor_test(nccl.declarations NEEDS NCCL_HEADERS CUDART_HEADERS
            COMMAND ${CMAKE_CXX_COMPILER} -std=c++20 -fsyntax-only -I${PROJECT_SOURCE_DIR}/src -I${CUBELET_NCCL_HEADERS}
                    -I${CUBELET_CUDART_HEADERS} ${CMAKE_CURRENT_SOURCE_DIR}/declarations.cc)
vendor_test(nccl COMMAND ${on_shim} ${with_ranks} 3 ${suite} ${small} ENVIRONMENT CUBELET_SHIM_GPUS=90,90,90 "EXPECTED=NCCL 2.28.3")
vendor_test(nccl.one_gpu_for_two_ranks COMMAND ${on_shim} ${with_ranks} 2 ${suite} ${small}
            ENVIRONMENT "EXPECTED=MPI, since on rank 0 NCCL does not start with cuda:0: invalid usage")
