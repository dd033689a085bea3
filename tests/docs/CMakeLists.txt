# The C++ blocks of these pages are built with the tests, and the README's program is run.
find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_executable(docs_snippets)
foreach(page README docs/language docs/checker docs/codegen docs/cuda docs/hip docs/webgpu docs/metal docs/tensor-maps
        docs/runtime docs/tuning docs/cache docs/configuration docs/minifloats docs/views docs/matrices
        docs/staging docs/library)
  get_filename_component(name ${page} NAME)
  add_custom_command(OUTPUT ${name}.cpp DEPENDS snippets.py ${PROJECT_SOURCE_DIR}/${page}.md VERBATIM
                     COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/snippets.py
                             ${PROJECT_SOURCE_DIR}/${page}.md ${name}.cpp)
  target_sources(docs_snippets PRIVATE ${name}.cpp)
endforeach()

target_link_libraries(docs_snippets PRIVATE cubelet::cubelet)
target_compile_options(docs_snippets PRIVATE ${cubelet_warnings})
cubelet_test(docs.readme COMMAND docs_snippets)
# GELU of -1, 0 and 1 is x times the normal distribution function.
set_tests_properties(docs.readme PROPERTIES PASS_REGULAR_EXPRESSION "^-0.158655\n0\n0.841345\n$")
