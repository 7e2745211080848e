list(TRANSFORM LAMINA_INCLUDE_FOLDERS PREPEND -I OUTPUT_VARIABLE includes)
add_test(NAME api.mistakes
         COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_messages.py
                 ${CMAKE_CXX_COMPILER} -std=c++20 ${includes})
set_tests_properties(api.mistakes PROPERTIES LABELS slow)
