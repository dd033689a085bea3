# The C++ blocks of these pages are built with the tests, and the README's and the tutorial's programs are run.
find_package(Python3 REQUIRED COMPONENTS Interpreter)

function(build_pages program)
  add_executable(${program})
  foreach(page IN LISTS ARGN)
    get_filename_component(name ${page} NAME)
    add_custom_command(OUTPUT ${name}.cpp DEPENDS snippets.py ${PROJECT_SOURCE_DIR}/${page}.md VERBATIM
                       COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/snippets.py
                               ${PROJECT_SOURCE_DIR}/${page}.md ${name}.cpp)
    target_sources(${program} PRIVATE ${name}.cpp)
  endforeach()
  target_link_libraries(${program} PRIVATE cubelet::cubelet)
  target_compile_options(${program} PRIVATE ${cubelet_warnings} -O0)
endfunction()

build_pages(docs_snippets README docs/language docs/checker docs/codegen docs/cuda docs/hip docs/webgpu docs/metal
            docs/tensor-maps docs/runtime docs/tuning docs/cache docs/configuration docs/minifloats docs/views
            docs/matrices docs/staging docs/library docs/interop docs/any-type docs/vulkan)
if(TARGET cubelet::collectives)
  build_pages(docs_collectives docs/collectives)
  target_link_libraries(docs_collectives PRIVATE cubelet::collectives GTest::gtest_main)  # For a main.
endif()
cubelet_test(docs.readme COMMAND docs_snippets)
# GELU of -1, 0 and 1 is x times the normal distribution function.
set_tests_properties(docs.readme PROPERTIES PASS_REGULAR_EXPRESSION "^-0.158655\n0\n0.841345\n$")

build_pages(docs_tutorial docs/tutorial)
cubelet_test(docs.tutorial.check COMMAND docs_tutorial 20 ENVIRONMENT CUBELET_DEVICE=check CUBELET_TUNE_SECONDS=0.1)
if(CUBELET_CPU)
  cubelet_test(docs.tutorial.cpu COMMAND docs_tutorial 150 ENVIRONMENT CUBELET_DEVICE=cpu)
endif()

cubelet_test(docs.links COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/links.py)
