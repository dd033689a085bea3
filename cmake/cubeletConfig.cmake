# The libraries' dependencies are all private, so the exported targets are the whole package.
include(${CMAKE_CURRENT_LIST_DIR}/cubeletTargets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/cubeletCollectives.cmake OPTIONAL)
