find_package(fmt REQUIRED)
find_package(Threads REQUIRED)
find_library(XXHASH_LIBRARY xxhash REQUIRED)
find_path(XXHASH_HEADERS xxhash.h REQUIRED)

# The unit tests link these objects, since the shared library hides everything but the public interface.
add_library(cubelet_objects OBJECT)
target_compile_features(cubelet_objects PUBLIC cxx_std_20)
target_include_directories(cubelet_objects PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(cubelet_objects PUBLIC fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(cubelet_objects PUBLIC ${XXHASH_LIBRARY})
target_include_directories(cubelet_objects SYSTEM PUBLIC ${XXHASH_HEADERS})
# Constant folding must round as the IR says, so the host compiler may fuse nothing.
target_compile_options(cubelet_objects PRIVATE -Wall -Wextra -ffp-contract=off
                       $<$<BOOL:${CUBELET_WARNINGS_AS_ERRORS}>:-Werror>)
set_target_properties(cubelet_objects PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_EXTENSIONS OFF
                      CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

# Adds every source file below these folders to the library.
function(cubelet_add_folders)
  foreach(folder IN LISTS ARGN)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    target_sources(cubelet_objects PRIVATE ${sources})
  endforeach()
endfunction()

# Adds its folder, and its line of the registry.
function(cubelet_add_gpu_backend name)
  cubelet_add_folders(backends/${name})
  string(TOUPPER ${name} capitals)
  set_property(SOURCE backends/registry.cpp APPEND PROPERTY COMPILE_DEFINITIONS CUBELET_HAS_${capitals})
endfunction()

target_sources(cubelet_objects PRIVATE backends/compile_text.cpp backends/export_kernel.cpp backends/registry.cpp)
cubelet_add_folders(support ir trace codegen passes interpreter emit/text emit/spirv runtime backends/gpu)
cubelet_add_folders(backends/reference backends/check)

find_path(SPIRV_INCLUDE_DIR spirv/unified1/spirv.hpp11 REQUIRED)
target_include_directories(cubelet_objects SYSTEM PUBLIC ${SPIRV_INCLUDE_DIR})

# The kernel library only traces and launches, so it is built for a short build rather than for speed.
cubelet_add_folders(ops)
file(GLOB_RECURSE library_sources ops/*.cpp)
set_property(SOURCE ${library_sources} APPEND PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release,RelWithDebInfo>:-O1>)

find_package(SQLite3 REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(nlohmann_json REQUIRED)
target_link_libraries(cubelet_objects PUBLIC SQLite::SQLite3 tomlplusplus::tomlplusplus nlohmann_json::nlohmann_json)
set_source_files_properties(runtime/cache/entries.cpp PROPERTIES COMPILE_DEFINITIONS
                            CUBELET_VERSION="${PROJECT_VERSION}")
# The build id is part of every cache key. Worker threads outlive a dlclose, so the library must stay mapped.
# On macOS each library has a UUID, and one with thread-local variables is never unloaded.
if(APPLE)
  target_compile_definitions(cubelet_objects PRIVATE _REENTRANT)  # For lgamma_r.
else()
  target_link_options(cubelet_objects INTERFACE LINKER:--build-id LINKER:-z,nodelete)
endif()

if(CUBELET_CPU)
  include(${PROJECT_SOURCE_DIR}/cmake/find_llvm.cmake)
  cubelet_add_folders(emit/llvm backends/cpu)
  target_link_libraries(cubelet_objects PUBLIC cubelet_llvm)
  target_compile_definitions(cubelet_objects PUBLIC CUBELET_HAS_CPU)
endif()

if(CUBELET_CUDA OR CUBELET_HIP)
  cubelet_add_folders(backends/cudalike)
endif()
if(CUBELET_HIP)
  cubelet_add_gpu_backend(hip)
endif()
if(CUBELET_CUDA)
  cubelet_add_gpu_backend(cuda)
endif()

if(CUBELET_METAL)
  cubelet_add_gpu_backend(metal)
endif()

if(CUBELET_VULKAN)
  find_path(VULKAN_INCLUDE_DIR vulkan/vulkan_core.h REQUIRED)
  target_include_directories(cubelet_objects SYSTEM PUBLIC ${VULKAN_INCLUDE_DIR})
  cubelet_add_gpu_backend(vulkan)
endif()

if(CUBELET_WEBGPU)
  cubelet_add_gpu_backend(webgpu)
endif()

# Makes a shared library export nothing outside the namespace cubelet.
function(cubelet_limit_exports target)
  if(NOT APPLE)
    set(script ${PROJECT_SOURCE_DIR}/cmake/exports.map)
    target_link_options(${target} PRIVATE LINKER:--version-script=${script})
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${script})
  endif()
endfunction()

add_library(cubelet SHARED)
cubelet_limit_exports(cubelet)
add_library(cubelet::cubelet ALIAS cubelet)
target_link_libraries(cubelet PRIVATE $<BUILD_INTERFACE:cubelet_objects>)
target_compile_features(cubelet PUBLIC cxx_std_20)
target_include_directories(cubelet PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(cubelet PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

add_subdirectory(cli)
if(CUBELET_COLLECTIVES)
  add_subdirectory(collectives)
endif()
