# Two plugins, each with its own copy of the library.
add_library(lamina_test_plugin OBJECT plugin.cpp)
set_target_properties(lamina_test_plugin PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(lamina_test_plugin PUBLIC lamina_test_settings)
foreach(name first second)
  add_library(lamina_${name}_plugin MODULE)
  target_link_libraries(lamina_${name}_plugin PRIVATE lamina_test_plugin)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(lamina-test-faults harness.cpp ${sources})
target_link_libraries(lamina-test-faults PRIVATE lamina_test_support lamina_test_device)
target_include_directories(lamina-test-faults PRIVATE
                           ${PROJECT_SOURCE_DIR}/core/src ${PROJECT_SOURCE_DIR}/kernels/src)
target_compile_definitions(lamina-test-faults PRIVATE
  "LAMINA_PLUGINS=\"$<TARGET_FILE:lamina_first_plugin>\",\"$<TARGET_FILE:lamina_second_plugin>\"")
if(LAMINA_USES_OPENMP)
  target_link_libraries(lamina-test-faults PRIVATE OpenMP::OpenMP_CXX)
endif()
add_dependencies(lamina-test-faults lamina_first_plugin lamina_second_plugin)
lamina_group_sources(lamina-test-faults)
add_test(NAME faults COMMAND lamina-test-faults)
lamina_guard_jit_in_tests()
