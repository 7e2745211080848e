file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main.cpp$")
add_library(lamina_fuzzer OBJECT ${sources})
target_link_libraries(lamina_fuzzer PUBLIC lamina_test_settings)
lamina_group_sources(lamina_fuzzer)

add_executable(lamina-fuzz main.cpp ../support/sampler.cpp)
target_link_libraries(lamina-fuzz PRIVATE lamina_fuzzer lamina_test_device)
lamina_group_sources(lamina-fuzz)
add_test(NAME fuzz COMMAND lamina-fuzz --programs 2000 --require-kinds 1)

file(GLOB sources CONFIGURE_DEPENDS cases/*.cpp)
add_executable(lamina-test-fuzz ${sources})
target_link_libraries(lamina-test-fuzz PRIVATE lamina_fuzzer lamina_test_support lamina_test_device)
lamina_group_sources(lamina-test-fuzz)
add_test(NAME fuzz.guards COMMAND lamina-test-fuzz --source-file=*guards_test*)
add_test(NAME fuzz.regressions COMMAND lamina-test-fuzz --source-file-exclude=*guards_test*)

# One comparison starts three threads, which must not spin on a machine with fewer cores.
set_tests_properties(fuzz fuzz.guards PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)
lamina_guard_jit_in_tests()
