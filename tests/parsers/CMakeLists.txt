# Every build lists these sources, so that clang-tidy sees them. Only Clang has libFuzzer.
add_library(lamina_parser_harnesses OBJECT EXCLUDE_FROM_ALL einsum.cpp files.cpp main.cpp)
target_link_libraries(lamina_parser_harnesses PUBLIC lamina_test_settings)
lamina_group_sources(lamina_parser_harnesses)
if(NOT (CMAKE_CXX_COMPILER_ID STREQUAL Clang AND CMAKE_CXX_FLAGS MATCHES "-fsanitize=address"))
  return()
endif()

# Coverage is counted in the parsers alone, so the other tests can share this build at full speed.
file(GLOB parsers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/interop/src/files/*.cpp)
set_property(SOURCE ${parsers} ${PROJECT_SOURCE_DIR}/core/src/operators/contraction.cpp
             TARGET_DIRECTORY lamina APPEND PROPERTY COMPILE_OPTIONS -O1 -fsanitize=fuzzer-no-link)
add_executable(lamina-fuzz-parser EXCLUDE_FROM_ALL)
target_link_libraries(lamina-fuzz-parser PRIVATE lamina_parser_harnesses -fsanitize=fuzzer)
