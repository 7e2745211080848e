# The promised surface. Building lamina-test-api is the first test of it: see use.h.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/mpi.cpp$")
add_library(lamina_api_uses OBJECT ${sources})
target_link_libraries(lamina_api_uses PUBLIC lamina_test_settings Eigen3::Eigen)
if(TARGET lamina::mpi)
  target_sources(lamina_api_uses PRIVATE mpi.cpp)
  target_link_libraries(lamina_api_uses PUBLIC lamina::mpi)
endif()
# A strict host's warnings.
target_compile_options(lamina_api_uses PRIVATE
                       -Wconversion -Wsign-conversion -Wcast-qual -Wnon-virtual-dtor -Wundef -Wno-shadow)
lamina_group_sources(lamina_api_uses)
set_source_files_properties(eigen.cpp std_math.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_executable(lamina-test-api)
target_link_libraries(lamina-test-api PRIVATE lamina_api_uses)

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
find_package(Doxygen QUIET)
if(DOXYGEN_FOUND)
  add_test(NAME api.coverage COMMAND_EXPAND_LISTS
           COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_coverage.py ${DOXYGEN_EXECUTABLE}
                   ${CMAKE_NM} $<TARGET_FILE:lamina> ${CMAKE_CURRENT_BINARY_DIR}/reference
                   $<TARGET_OBJECTS:lamina_api_uses>)
else()
  add_test(NAME api.coverage COMMAND ${CMAKE_COMMAND} -E echo "skipped: there is no Doxygen")
  set_tests_properties(api.coverage PROPERTIES SKIP_REGULAR_EXPRESSION "skipped")
endif()

add_subdirectory(mistakes)
