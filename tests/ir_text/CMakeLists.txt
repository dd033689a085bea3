cubelet_test_program(ir_text_tests INTERNAL SOURCES text_test.cpp fuzz_test.cpp hash_test.cpp transfer_test.cpp)
target_compile_definitions(ir_text_tests PRIVATE CUBELET_TEST_FOLDER="${CMAKE_CURRENT_SOURCE_DIR}")
cubelet_test(ir_text COMMAND ir_text_tests LABELS core)
