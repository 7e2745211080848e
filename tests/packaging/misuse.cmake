# Compiles misuse.cpp, and requires a failed static_assert for each of its "says:" comments.
# Takes CXX, COMPILER_ID, FLAGS and INCLUDES (separated by |).
set(source ${CMAKE_CURRENT_LIST_DIR}/misuse.cpp)
separate_arguments(flags UNIX_COMMAND "${FLAGS}")
string(REPLACE "|" ";-I" includes "-I${INCLUDES}")
if(COMPILER_ID MATCHES Clang)
  list(APPEND flags -ferror-limit=0)
endif()
execute_process(COMMAND ${CMAKE_COMMAND} -E env LC_ALL=C
                        ${CXX} -std=c++20 -fsyntax-only ${flags} ${includes} ${source}
                ERROR_VARIABLE errors)

file(STRINGS ${source} sentences REGEX "// says: ")
list(TRANSFORM sentences REPLACE ".*// says: " "")
if(NOT sentences)
  message(FATAL_ERROR "${source} expects nothing")
endif()
foreach(sentence IN LISTS sentences)
  if(NOT errors MATCHES "static.assert[a-z]* failed[^\n]*${sentence}")
    message(SEND_ERROR "No static_assert said: ${sentence}")
  endif()
endforeach()
