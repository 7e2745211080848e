# Each layer is an object library that sees only its own headers and those of the layers it USES.
# All of them go into liblamina.a.

set(LAMINA_LAYERS "")
set(LAMINA_INCLUDE_FOLDERS "")

# Most of a small file's cost, to the compiler and to clang-tidy, is in the headers that all of them
# include. So the files of each folder are compiled as one, and their private names must differ.
function(lamina_group_by_folder target)
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ${LAMINA_UNITY_BUILD} UNITY_BUILD_MODE GROUP
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
  get_target_property(sources ${target} SOURCES)
  list(FILTER sources EXCLUDE REGEX "/src/[^/]*$")       # a program links only those that it uses
  list(FILTER sources EXCLUDE REGEX "core/src/sizes/")  # GCC 12 crashes on these as one
  list(FILTER sources EXCLUDE REGEX "/buffers.cpp$")    # a test takes its place
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

function(lamina_add_objects target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;SEES")
  add_library(${target} OBJECT ${arg_SOURCES})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  foreach(layer IN LISTS arg_SEES)
    target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/${layer}/include
                                                 ${PROJECT_SOURCE_DIR}/${layer}/src)
  endforeach()
  # A host's -ffast-math would break NaN handling here.
  target_compile_options(${target} PRIVATE -fno-fast-math -fno-semantic-interposition)
  # A host that names neither a build type nor an -O gets a fast library. Its own options come later.
  if(NOT " ${CMAKE_CXX_FLAGS}" MATCHES " -O")
    target_compile_options(${target} BEFORE PRIVATE "$<$<STREQUAL:$<CONFIG>,>:-O3;-DNDEBUG>")
  endif()
  target_sources(lamina PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

# Appends to LAMINA_LAYERS, and to LAMINA_INCLUDE_FOLDERS if the layer has public headers.
function(lamina_add_layer layer)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES")
  set(folder ${PROJECT_SOURCE_DIR}/${layer})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${folder}/src/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/(loops|cuda)/")  # see CpuKernels.cmake and Cuda.cmake
  lamina_add_objects(lamina_${layer} SOURCES ${sources} SEES ${layer} ${arg_USES})
  lamina_group_by_folder(lamina_${layer})
  set_target_properties(lamina_${layer} PROPERTIES LAMINA_USES "${arg_USES}")
  set(LAMINA_LAYERS ${LAMINA_LAYERS} ${layer} PARENT_SCOPE)
  if(EXISTS ${folder}/include)
    target_include_directories(lamina INTERFACE $<BUILD_INTERFACE:${folder}/include>)
    set(LAMINA_INCLUDE_FOLDERS ${LAMINA_INCLUDE_FOLDERS} ${folder}/include PARENT_SCOPE)
  endif()
endfunction()

# GCC would make one of two equal operators call the other, which would then name it as the caller.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set_source_files_properties(${PROJECT_SOURCE_DIR}/core/src/operators/elementwise.cpp
                              PROPERTIES COMPILE_OPTIONS -fno-ipa-icf)
endif()
