find_package(CLI11 REQUIRED)

# It links the shared library, whose build id says which entries of the cache are usable.
add_executable(cubelet_cli main.cpp measure.cpp show.cpp)
target_include_directories(cubelet_cli PRIVATE ..)
target_link_libraries(cubelet_cli PRIVATE cubelet::cubelet CLI11::CLI11 fmt::fmt nlohmann_json::nlohmann_json)
target_compile_options(cubelet_cli PRIVATE ${cubelet_warnings})
target_compile_definitions(cubelet_cli PRIVATE CUBELET_VERSION="${PROJECT_VERSION}")
set_target_properties(cubelet_cli PROPERTIES OUTPUT_NAME cubelet RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                      CXX_EXTENSIONS OFF)
