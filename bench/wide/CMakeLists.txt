# The wide benchmark's programs. wide_report.py builds the contestants' loops and ISPC, for the instruction set that it is given.
add_library(wide_strict_loops MODULE basic/loops.cpp applied/loops.cpp ported/loops.cpp ported/barrier_loops.cpp
            varied/loops.cpp varied/barrier_loops.cpp assorted/loops.cpp assorted/barrier_loops.cpp
            mixed/loops.cpp mixed/barrier_loops.cpp sundry/loops.cpp sundry/barrier_loops.cpp
            tabular/loops.cpp tabular/barrier_loops.cpp
            numerical/loops.cpp numerical/barrier_loops.cpp
            diverse/loops.cpp diverse/barrier_loops.cpp
            held_out/loops.cpp held_out/barrier_loops.cpp)
target_compile_features(wide_strict_loops PRIVATE cxx_std_20)
target_compile_options(wide_strict_loops PRIVATE -O2 -ffp-contract=off)

add_library(wide_contest STATIC check.cpp contest.cpp native.cpp problems.cpp
            basic/problems.cpp applied/problems.cpp ported/problems.cpp
            varied/problems.cpp varied/barrier_problems.cpp
            assorted/problems.cpp assorted/barrier_problems.cpp
            mixed/problems.cpp mixed/barrier_problems.cpp
            sundry/problems.cpp sundry/suite_problems.cpp sundry/barrier_problems.cpp
            tabular/problems.cpp tabular/barrier_problems.cpp
            numerical/problems.cpp numerical/barrier_problems.cpp
            diverse/problems.cpp diverse/barrier_problems.cpp
            held_out/problems.cpp held_out/barrier_problems.cpp)
target_compile_options(wide_contest PRIVATE -O2)
target_compile_definitions(wide_contest PRIVATE STRICT_LOOPS="$<TARGET_FILE:wide_strict_loops>")
target_link_libraries(wide_contest PUBLIC bench_harness ${CMAKE_DL_LIBS})
add_dependencies(wide_contest wide_strict_loops)

add_executable(wide_cubelet cubelet.cpp)
target_compile_options(wide_cubelet PRIVATE -O0)  # It only traces and launches.
target_link_libraries(wide_cubelet PRIVATE wide_contest cubelet::cubelet)
add_dependencies(bench wide_cubelet)
if(CUBELET_CPU)
  add_test(NAME bench.wide_kernels_give_right_results COMMAND wide_cubelet check)
  set_tests_properties(bench.wide_kernels_give_right_results PROPERTIES ENVIRONMENT "CUBELET_CACHE=0;CUBELET_VERIFY=1")
endif()

if(OpenMP_CXX_FOUND)
  add_executable(wide_compiled EXCLUDE_FROM_ALL compiled.cpp)
  target_link_libraries(wide_compiled PRIVATE wide_contest OpenMP::OpenMP_CXX)
  add_dependencies(bench wide_compiled)
endif()

if(OpenCL_FOUND)
  add_executable(wide_opencl EXCLUDE_FROM_ALL opencl.cpp)
  target_compile_definitions(wide_opencl PRIVATE SOURCE_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(wide_opencl PRIVATE wide_contest OpenCL::OpenCL)
  add_dependencies(bench wide_opencl)
endif()
