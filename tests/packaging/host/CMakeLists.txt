# A user's project, which gets Lamina in the given WAY and checks that nothing else came with it.
cmake_minimum_required(VERSION 3.25)
project(host LANGUAGES CXX)

function(read_settings result)
  get_directory_property(options COMPILE_OPTIONS)
  get_directory_property(definitions COMPILE_DEFINITIONS)
  set(${result} "flags ${CMAKE_CXX_FLAGS}, type ${CMAKE_BUILD_TYPE}, standard ${CMAKE_CXX_STANDARD},
      PIC ${CMAKE_POSITION_INDEPENDENT_CODE}, options ${options}, definitions ${definitions}"
      PARENT_SCOPE)
endfunction()

read_settings(before)
if(WAY STREQUAL find_package)
  find_package(lamina ${LAMINA_VERSION} REQUIRED)
elseif(WAY STREQUAL add_subdirectory)
  add_subdirectory(${LAMINA_SOURCE} lamina)
else()
  include(FetchContent)
  FetchContent_Declare(lamina GIT_REPOSITORY ${LAMINA_URL} GIT_TAG origin/main
                       GIT_REMOTE_UPDATE_STRATEGY CHECKOUT)
  FetchContent_MakeAvailable(lamina)
endif()
read_settings(after)
if(NOT before STREQUAL after)
  message(FATAL_ERROR "Lamina changed the host's settings from\n${before}\nto\n${after}")
endif()
foreach(option LAMINA_BUILD_TESTS LAMINA_BUILD_BENCH LAMINA_BUILD_EXAMPLES LAMINA_INSTALL)
  if(${option})
    message(FATAL_ERROR "${option} should be off in a subproject")
  endif()
endforeach()

# What a target inherits is known only once the build is generated.
file(GENERATE OUTPUT inherited.cpp CONTENT [[
static_assert(sizeof "$<TARGET_PROPERTY:host_objects,COMPILE_OPTIONS>" == 1, "inherited options");
static_assert(sizeof "$<TARGET_PROPERTY:host_objects,COMPILE_DEFINITIONS>" == 1, "inherited macros");
]])
add_library(host_objects OBJECT main.cpp ${CMAKE_CURRENT_BINARY_DIR}/inherited.cpp)
set_target_properties(host_objects PROPERTIES OPTIMIZE_DEPENDENCIES ON)
target_link_libraries(host_objects PUBLIC lamina::lamina)
add_executable(host)
target_link_libraries(host PRIVATE host_objects)

if(ACCEPTANCE)
  find_package(doctest REQUIRED)
  find_package(Ceres 2 REQUIRED)
  add_executable(acceptance ${ACCEPTANCE}/main.cpp ${ACCEPTANCE}/eager.cpp ${ACCEPTANCE}/graphs.cpp
                            ${ACCEPTANCE}/jit.cpp ${ACCEPTANCE}/scientific.cpp)
  target_link_libraries(acceptance PRIVATE lamina::lamina doctest::doctest Ceres::ceres)
endif()
