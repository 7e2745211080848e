# A user's MPI program, which gets both Lamina and MPI from the installed package's target.
cmake_minimum_required(VERSION 3.25)
project(mpi_host LANGUAGES CXX)

find_package(lamina REQUIRED COMPONENTS mpi)
add_executable(mpi_host ${EXAMPLE})
target_link_libraries(mpi_host PRIVATE lamina::mpi)
