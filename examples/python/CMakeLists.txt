cmake_minimum_required(VERSION 3.21)
project(cubelet_swiglu LANGUAGES CXX)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)
find_package(cubelet 0.1 REQUIRED)

nanobind_add_module(_native NOMINSIZE src/module.cpp)
target_link_libraries(_native PRIVATE cubelet::cubelet)
# The module finds Cubelet where it is installed now.
set_target_properties(_native PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS _native LIBRARY DESTINATION cubelet_swiglu)
