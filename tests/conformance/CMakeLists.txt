file(GLOB sources CONFIGURE_DEPENDS *.cpp)
cubelet_test_program(conformance SOURCES ${sources})
# These files only trace kernels and work out small tables, and they compile several times as fast unoptimised.
target_compile_options(conformance PRIVATE -O0)

function(conformance_run name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" FILTER "ENVIRONMENT;LABELS")
  # Under a sanitizer the whole suite takes minutes on each device, so each gets every other test.
  if(CUBELET_SANITIZE AND name STREQUAL cpu)
    list(APPEND arg_ENVIRONMENT GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX=0)
  elseif(CUBELET_SANITIZE)
    list(APPEND arg_ENVIRONMENT GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX=1)
  endif()
  cubelet_test(conformance.${name} COMMAND conformance --gtest_brief=1 --gtest_filter=${arg_FILTER}-HugeBuffers.*
               ENVIRONMENT ${arg_ENVIRONMENT} LABELS ${arg_LABELS})
  # These devices can do everything.
  cubelet_fail_on(conformance.${name} "SKIPPED")
endfunction()

# The tests whose kernels depend on the width of a plane.
set(of_planes Pipelines.*:Clusters.*:Planes.*:Barriers.*:KnownCases.Units*:*Vectors.Components*)

conformance_run(reference ENVIRONMENT CUBELET_DEVICE=reference LABELS core)
foreach(width 1 4 64)
  conformance_run(reference.planes_of_${width} FILTER ${of_planes}
                  ENVIRONMENT CUBELET_DEVICE=reference CUBELET_PLANE_DIM=${width})
endforeach()

if(CUBELET_CPU)
  conformance_run(cpu ENVIRONMENT CUBELET_DEVICE=cpu LABELS core)
  foreach(target IN LISTS CUBELET_TEST_LOWER_TARGETS)
    conformance_run(cpu.${target} ENVIRONMENT CUBELET_DEVICE=cpu CUBELET_CPU_TARGET=${target})
  endforeach()
  foreach(target IN LISTS CUBELET_TEST_OTHER_TARGETS)
    conformance_run(cpu.as_${target} FILTER ${of_planes}:Memory.*:Conversions.*
                    ENVIRONMENT CUBELET_DEVICE=cpu CUBELET_TEST_CPU_AS=${target})
  endforeach()
  foreach(width 1 4 32 64)
    conformance_run(cpu.planes_of_${width} FILTER ${of_planes}
                  ENVIRONMENT CUBELET_DEVICE=cpu CUBELET_PLANE_DIM=${width})
  endforeach()

  # An entry for each, since a skip would hide the other's failure.
  cubelet_test(conformance.cpu.huge_buffers COMMAND conformance --gtest_filter=HugeBuffers.*-*.TheLastOf*
               ENVIRONMENT CUBELET_DEVICE=cpu)
  cubelet_test(conformance.cpu.huge_buffers.largest COMMAND conformance --gtest_filter=HugeBuffers.TheLastOf*
               ENVIRONMENT CUBELET_DEVICE=cpu)
  set_tests_properties(conformance.cpu.huge_buffers conformance.cpu.huge_buffers.largest
                       PROPERTIES SKIP_REGULAR_EXPRESSION "SKIPPED")
endif()
