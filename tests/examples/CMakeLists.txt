# Each example checks its own result, and so is a test too.
if(NOT CUBELET_BUILD_EXAMPLES)
  return()
endif()
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# Runs the command on `check` and on `cpu`, or is skipped if the program was left out.
function(example_test name program)
  if(NOT TARGET ${program})
    set(why "SKIPPED: a library of ${program} was not found. Run tools/setup examples.")
    cubelet_test(example.${name} COMMAND sh -c "echo '${why}' && exit 77")
    return()
  endif()
  cubelet_test(example.${name}.check COMMAND ${ARGN} ENVIRONMENT CUBELET_DEVICE=check)
  if(CUBELET_CPU)
    cubelet_test(example.${name} COMMAND ${ARGN} ENVIRONMENT CUBELET_DEVICE=cpu)
  endif()
endfunction()

file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/examples/*.cpp)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  example_test(${name} example_${name} example_${name})
endforeach()

foreach(program demo gpt2 heat image path_tracer)
  example_test(${program} ${program} Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/programs_test.py
               $<TARGET_FILE:${program}>)
endforeach()
