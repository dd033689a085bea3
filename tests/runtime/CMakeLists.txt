find_package(Python3 REQUIRED COMPONENTS Interpreter)

cubelet_test_program(runtime_tests SOURCES buffer_test.cpp graph_test.cpp hardware_test.cpp launch_test.cpp stream_test.cpp
                     tune_test.cpp variant_test.cpp)
foreach(device IN LISTS CUBELET_TEST_DEVICES)
  cubelet_test(runtime.${device} COMMAND runtime_tests LABELS core threads
               ENVIRONMENT CUBELET_DEVICE=${device} CUBELET_CPU_THREADS=4)
endforeach()
list(GET CUBELET_TEST_DEVICES -1 best)
cubelet_test(runtime.one_thread COMMAND runtime_tests --gtest_filter=Streams.*
             ENVIRONMENT CUBELET_DEVICE=${best} CUBELET_CPU_THREADS=1 LABELS core threads)

if(CUBELET_CPU)
  cubelet_test_program(tally_tests SOURCES tally_test.cpp)
  foreach(threads 1 2 7)
    cubelet_test(runtime.tallies.threads_${threads} COMMAND tally_tests LABELS core threads
                 ENVIRONMENT CUBELET_DEVICE=cpu CUBELET_CPU_THREADS=${threads})
  endforeach()
endif()

cubelet_test_program(runtime_internal_tests INTERNAL SOURCES backend_test.cpp info_block_test.cpp settings_test.cpp)
cubelet_test(runtime.internal COMMAND runtime_internal_tests ENVIRONMENT CUBELET_CPU_THREADS=4 LABELS core threads)

add_executable(runtime_workload workload.cpp)
target_link_libraries(runtime_workload PRIVATE cubelet::cubelet)
target_compile_options(runtime_workload PRIVATE ${cubelet_warnings})
if(CUBELET_SANITIZE)
  target_compile_definitions(runtime_workload PRIVATE SANITIZED)
endif()
foreach(script cache process)
  cubelet_test(runtime.${script} COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script}_test.py
               ENVIRONMENT CUBELET_DEVICE=${best} WORKLOAD=$<TARGET_FILE:runtime_workload> PROGRAM=$<TARGET_FILE:cubelet_cli>)
endforeach()

foreach(device IN LISTS CUBELET_TEST_DEVICES)
  cubelet_test(runtime.second_run.${device} ENVIRONMENT CUBELET_DEVICE=${device}
               COMMAND sh -c "$0 | grep -x 'compilations 1' && $0 | grep -x 'compilations 0'" $<TARGET_FILE:api_runtime>)
endforeach()
