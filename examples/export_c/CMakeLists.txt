# The generator runs during the build. Its callers link only what it wrote, and libm.
enable_language(C)
add_executable(generate_spring generate.cpp)
target_link_libraries(generate_spring PRIVATE lamina::lamina)
add_custom_command(OUTPUT spring.c spring.h COMMAND generate_spring ${CMAKE_CURRENT_BINARY_DIR}
                   DEPENDS generate_spring)

# The project's warnings are for C++ that is written by hand.
set_directory_properties(PROPERTIES COMPILE_OPTIONS
                         "$<$<COMPILE_LANGUAGE:C>:-std=c99;-Wall;-Werror=implicit-function-declaration>")
set(CMAKE_COMPILE_WARNING_AS_ERROR OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)
add_library(spring STATIC spring.c)
target_compile_options(spring PRIVATE -fwrapv)
target_include_directories(spring INTERFACE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(spring PUBLIC m)

set(callers caller.c)
include(CheckLanguage)
check_language(Fortran)
if(CMAKE_Fortran_COMPILER)
  enable_language(Fortran)
  list(APPEND callers caller.f90)
endif()
foreach(source IN LISTS callers)
  string(REPLACE "caller." "" language ${source})
  add_executable(spring_from_${language} ${source})
  target_link_libraries(spring_from_${language} PRIVATE spring)
  if(LAMINA_BUILD_TESTS)
    add_test(NAME export_c.${language} COMMAND spring_from_${language})
  endif()
endforeach()
