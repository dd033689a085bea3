cubelet_test_program(explain_tests INTERNAL SOURCES explain_test.cpp features_test.cpp LIBRARIES simulated_gpus)
target_compile_options(explain_tests PRIVATE -O0)
target_compile_definitions(explain_tests PRIVATE FEATURES_PAGE="${PROJECT_SOURCE_DIR}/docs/features.md")
cubelet_test(explain COMMAND explain_tests LABELS core)

set(on_cuda with-shim)
set(on_hip with-shim)
set(on_metal with-shim)
set(on_vulkan with-driver --if-installed)
set(on_webgpu with-driver --if-installed)
foreach(backend cuda hip metal vulkan webgpu)
  string(TOUPPER ${backend} option)
  if(CUBELET_${option} AND NOT APPLE)
    cubelet_test(explain.${backend} ENVIRONMENT CUBELET_EXPLAIN=1 CUBELET_BUILD=${PROJECT_BINARY_DIR}
                 COMMAND ${PROJECT_SOURCE_DIR}/tools/${on_${backend}} ${backend} $<TARGET_FILE:explain_tests>
                         --gtest_also_run_disabled_tests --gtest_filter=*OnAGpuBackEnd.*)
  endif()
endforeach()
