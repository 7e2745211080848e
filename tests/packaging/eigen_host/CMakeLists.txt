# A user's project that is built as unlike the installed Lamina as may be: a shared library in C++23,
# with its own Eigen and vector flags. It is unoptimised, so that Eigen's functions are not inlined
# and the linker would mix them with Lamina's if it could.
cmake_minimum_required(VERSION 3.25)
project(eigen_host LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
include(CheckCXXCompilerFlag)
check_cxx_compiler_flag(-march=native HAS_NATIVE)
if(HAS_NATIVE)
  add_compile_options(-march=native)
endif()

# Only that folder will do: a silent fall back to Lamina's own Eigen would test less than was asked.
unset(Eigen3_DIR CACHE)
find_package(Eigen3 REQUIRED NO_MODULE PATHS ${EIGEN_FOLDER} NO_DEFAULT_PATH)
message(STATUS "The host's Eigen is ${Eigen3_VERSION}")
find_package(lamina REQUIRED)

add_library(solver SHARED solver.cpp)
target_link_libraries(solver PRIVATE lamina::lamina Eigen3::Eigen)
add_executable(eigen_host main.cpp)
target_link_libraries(eigen_host PRIVATE solver)
