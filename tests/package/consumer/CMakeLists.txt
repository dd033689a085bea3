# A user's project. HOW says in which way it gets Cubelet.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)

get_filename_component(root ../../.. ABSOLUTE)
if(HOW STREQUAL find_package)
  find_package(cubelet 0.1 REQUIRED)
elseif(HOW STREQUAL add_subdirectory)
  add_subdirectory(${root} cubelet)
else()
  include(FetchContent)
  FetchContent_Declare(cubelet SOURCE_DIR ${root})
  FetchContent_MakeAvailable(cubelet)
endif()

add_executable(gelu ${root}/tests/api/gelu.cpp)
target_link_libraries(gelu PRIVATE cubelet::cubelet)
target_compile_options(gelu PRIVATE -Wall -Wextra -Werror)
