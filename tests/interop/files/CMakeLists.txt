add_executable(lamina-test-files files_test.cpp)
target_link_libraries(lamina-test-files PRIVATE lamina_test_support lamina_test_device)
target_compile_definitions(lamina-test-files PRIVATE LAMINA_TEST_FILES="${CMAKE_CURRENT_SOURCE_DIR}")
add_test(NAME files COMMAND lamina-test-files)

add_executable(lamina-resave resave.cpp)
target_link_libraries(lamina-resave PRIVATE lamina_test_settings)
# The python3 on the PATH when the test runs, so that a virtual environment counts.
add_test(NAME files.python COMMAND ${CMAKE_COMMAND} -E env python3
                                   ${CMAKE_CURRENT_SOURCE_DIR}/round_trip.py $<TARGET_FILE:lamina-resave>)
set_tests_properties(files.python PROPERTIES SKIP_RETURN_CODE ${skipped_status})
