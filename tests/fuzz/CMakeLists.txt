file(GLOB sources CONFIGURE_DEPENDS *.cpp real_loops/*.cpp)
list(FILTER sources EXCLUDE REGEX "/(main|guards_test).cpp$")
add_library(lamina_fuzzer OBJECT ${sources})
target_link_libraries(lamina_fuzzer PUBLIC lamina_test_settings)
foreach(layer core graph compiler scalar)
  target_include_directories(lamina_fuzzer PRIVATE ${PROJECT_SOURCE_DIR}/${layer}/src)
endforeach()
lamina_group_sources(lamina_fuzzer)

add_executable(lamina-fuzz main.cpp ../support/sampler.cpp)
target_link_libraries(lamina-fuzz PRIVATE lamina_fuzzer lamina_test_device)
lamina_group_sources(lamina-fuzz)
add_test(NAME fuzz COMMAND lamina-fuzz --programs 2000 --require-kinds 1)
add_test(NAME fuzz.checked
         COMMAND lamina-fuzz --first 2000 --programs 1000 --jit-every 1 --jit-huge-every 0 --largest-source 0)

add_executable(lamina-test-fuzz guards_test.cpp)
target_link_libraries(lamina-test-fuzz PRIVATE lamina_fuzzer lamina_test_support lamina_test_device)
add_test(NAME fuzz.guards COMMAND lamina-test-fuzz)

set_property(TEST fuzz.checked APPEND PROPERTY ENVIRONMENT LAMINA_CHECK_JIT=1)
lamina_guard_jit_in_tests()
