find_package(Python3 REQUIRED COMPONENTS Interpreter)

if(CMAKE_CXX_COMPILER_ID MATCHES Clang)
  set(report_all -ferror-limit=0)
endif()
cubelet_test(compile_errors COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check.py
             ${CMAKE_CURRENT_SOURCE_DIR}/misuses.inc ${CMAKE_CXX_COMPILER} ${report_all} -I${PROJECT_SOURCE_DIR}/include)
