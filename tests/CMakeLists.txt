find_package(nlohmann_json 3 REQUIRED)

# Test code is not optimised: the time goes into compiling it, not into running it.
add_library(lamina_test_settings INTERFACE)
target_include_directories(lamina_test_settings INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(lamina_test_settings INTERFACE -O0)
target_link_libraries(lamina_test_settings INTERFACE lamina::lamina)

file(GLOB sources CONFIGURE_DEPENDS oracle/*.cpp)
add_executable(lamina-oracle ${sources})
target_link_libraries(lamina-oracle PRIVATE lamina_test_settings nlohmann_json::nlohmann_json)
