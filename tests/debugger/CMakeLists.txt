# gdb's printers, on a program that has debug information whether or not the library has.
add_executable(lamina-test-debugger cases.cpp)
target_compile_options(lamina-test-debugger PRIVATE -g2)
target_link_libraries(lamina-test-debugger PRIVATE lamina_test_settings)

find_program(LAMINA_GDB gdb)
if(LAMINA_GDB)
  add_test(NAME debugger
           COMMAND ${LAMINA_GDB} -nx -batch -x ${PROJECT_SOURCE_DIR}/debugger/lamina_gdb.py
                   -x ${CMAKE_CURRENT_SOURCE_DIR}/check_printers.py $<TARGET_FILE:lamina-test-debugger>)
else()
  add_test(NAME debugger COMMAND ${CMAKE_COMMAND} -E echo "skipped: there is no gdb")
endif()
# gdb's status does not tell of an exception in a script, so the verdict is in the output.
set_tests_properties(debugger PROPERTIES
  PASS_REGULAR_EXPRESSION "All [1-9][0-9]* values print as they should"
  SKIP_REGULAR_EXPRESSION "skipped: ;ptrace: ;Scripting in the .Python. language is not supported"
  ENVIRONMENT "DEBUGINFOD_URLS=;ASAN_OPTIONS=detect_leaks=0" TIMEOUT 120)
