file(GLOB sources CONFIGURE_DEPENDS *.cpp)
cubelet_test_program(ops_tests SOURCES ${sources} ../conformance/suite.cpp ../conformance/skips.cpp)
target_include_directories(ops_tests PRIVATE ..)
target_compile_options(ops_tests PRIVATE -O0)

find_package(Python3 REQUIRED COMPONENTS Interpreter)
cubelet_test(ops.public_language COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/public_language.py)
cubelet_test(ops.gpu_check_filters COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/gpu_check_filters.py
             ${PROJECT_SOURCE_DIR}/tools/gpu-check $<TARGET_FILE:conformance> $<TARGET_FILE:ops_tests>)

function(ops_run name filter)
  cubelet_test(ops.${name} COMMAND ops_tests --gtest_brief=1 --gtest_filter=${filter} ENVIRONMENT ${ARGN})
  cubelet_fail_on(ops.${name} "SKIPPED")
endfunction()

# The kernels run without bounds checks, so the checker sees the default strategies of both kinds.
ops_run(check.for_gpus -HugeBuffers.*:Pipelined.*:LookBack* CUBELET_DEVICE=check)
ops_run(check.for_cpus -HugeBuffers.*:Pipelined.*:LookBack* CUBELET_DEVICE=check CUBELET_PLANE_DIM=16 "CUBELET_TEST_OPS=cpu 0")
foreach(strategy "cpu 1" "cpu 2" "gpu 1" "gpu 2")
  string(REPLACE " " _ name ${strategy})
  ops_run(reference.${name} -HugeBuffers.*:Pipelined.*:LookBack* CUBELET_DEVICE=reference "CUBELET_TEST_OPS=${strategy}")
endforeach()

if(CUBELET_CPU)
  ops_run(cpu -LookBack* CUBELET_DEVICE=cpu)
  ops_run(cpu.tuned Scan.*:Matmul.Ragged*:Sort.Works*:Calls.* CUBELET_DEVICE=cpu CUBELET_TUNE_OPS=1)
endif()

# NVIDIA's pipelines, with small tiles.
ops_run(check.for_sm_90 Pipelined.*-Pipelined.TilesFollow*:Pipelined.ADeep*:Pipelined.AVector*:Pipelined.Long*:Pipelined.CubesShare* CUBELET_DEVICE=check "CUBELET_TEST_OPS=sm_90 0")
ops_run(check.for_sm_80 Pipelined.AProduct*:Pipelined.Bytes*:Pipelined.Batches*:Pipelined.AttentionGoes* CUBELET_DEVICE=check "CUBELET_TEST_OPS=sm_80 0")
ops_run(check.parts Pipelined.AProduct* CUBELET_DEVICE=check "CUBELET_TEST_OPS=sm_90 9")

# The checker runs one cube after another. The CPU's threads, with small planes, make cubes wait over four levels.
ops_run(check.look_back LookBack.* CUBELET_DEVICE=check "CUBELET_TEST_OPS=sm_90 0")
if(CUBELET_CPU)
  ops_run(cpu.look_back LookBackFar.* CUBELET_DEVICE=cpu CUBELET_PLANE_DIM=8 CUBELET_CPU_THREADS=4 "CUBELET_TEST_OPS=sm_90 1")
endif()

# ops_sample(NAME BACK_END FILTER [NAME=value...]) runs on its shim or its software driver.
function(ops_sample name backend filter)
  string(TOUPPER ${backend} option)
  if(APPLE OR CUBELET_SANITIZE OR NOT CUBELET_${option})
    return()
  endif()
  set(runner with-shim)
  if(backend MATCHES "vulkan|webgpu")
    set(runner with-driver --if-installed)
  endif()
  cubelet_test(${backend}.${name} LABELS ${backend}
               COMMAND ${PROJECT_SOURCE_DIR}/tools/${runner} ${backend} $<TARGET_FILE:ops_tests> --gtest_brief=1 --gtest_filter=${filter}
               ENVIRONMENT CUBELET_BUILD=${PROJECT_BINARY_DIR} GALLIVM_PERF=nopt ${ARGN})
endfunction()

set(sample Norms.Aligned*:Sort.TopKSelects*:Quantise.Weights*:Matmul.AnEpilogue*:Attention.Causal*)
foreach(backend cuda hip metal vulkan webgpu)
  ops_sample(ops ${backend} ${sample})
endforeach()
ops_sample(ops.sm_80 cuda Pipelined.*-Pipelined.ADeep*:Pipelined.AVector* CUBELET_SHIM_GPUS=80)
ops_sample(ops.sm_90 cuda Pipelined.*-Pipelined.ADeep* CUBELET_SHIM_GPUS=90)
foreach(architecture 80 90)
  ops_sample(ops.sm_${architecture}.parts cuda Pipelined.ADeep* CUBELET_SHIM_GPUS=${architecture} CUBELET_SHIM_PROCESSORS=132)
endforeach()
ops_sample(ops.look_back cuda LookBack*:Attention.HeadsThatShare*)
foreach(plan 5 6)
  ops_sample(ops.sm_90.plan_${plan} cuda Pipelined.TilesFollow*:Pipelined.CubesShare* CUBELET_SHIM_GPUS=90 "CUBELET_TEST_OPS=gpu ${plan}")
endforeach()
