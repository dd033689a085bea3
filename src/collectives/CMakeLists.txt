# A library of its own on top of the public one, so that only its users need MPI.
set(MPI_CXX_SKIP_MPICXX ON CACHE BOOL "Leave out the C++ bindings that MPI has dropped")
find_package(MPI QUIET COMPONENTS CXX)
if(NOT MPI_CXX_FOUND)
  message(STATUS "cubelet::collectives is left out, since MPI is not found.")
  return()
endif()

add_library(cubelet_collectives SHARED group.cpp job.cpp mpi_engine.cpp nccl_engine.cpp staging.cpp
            ../backends/cudalike/library.cpp ../support/fail.cpp)
add_library(cubelet::collectives ALIAS cubelet_collectives)
target_include_directories(cubelet_collectives PRIVATE ..)
target_link_libraries(cubelet_collectives PUBLIC cubelet PRIVATE MPI::MPI_CXX fmt::fmt ${CMAKE_DL_LIBS})
target_compile_options(cubelet_collectives PRIVATE ${cubelet_warnings} $<$<CONFIG:Release,RelWithDebInfo>:-O1>)
set_target_properties(cubelet_collectives PROPERTIES EXPORT_NAME collectives CXX_EXTENSIONS OFF
                      CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
cubelet_limit_exports(cubelet_collectives)
if(NOT APPLE)
  # MPI calls it back at exit. Open MPI's flags name a library of C++ bindings, which it does not use.
  target_link_options(cubelet_collectives PRIVATE LINKER:-z,nodelete LINKER:--as-needed)
endif()
