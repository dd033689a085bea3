# A user's project. HOW says in which way it gets Cubelet, and FROM from which folder or repository.
cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)

if(HOW STREQUAL find_package)
  find_package(cubelet 0.1 REQUIRED)
elseif(HOW STREQUAL add_subdirectory)
  add_subdirectory(${FROM} cubelet)
else()
  include(FetchContent)
  FetchContent_Declare(cubelet GIT_REPOSITORY ${FROM} GIT_TAG main)
  FetchContent_MakeAvailable(cubelet)
endif()

add_executable(gelu gelu.cpp)
target_link_libraries(gelu PRIVATE cubelet::cubelet)
target_compile_options(gelu PRIVATE -Wall -Wextra -Werror)
