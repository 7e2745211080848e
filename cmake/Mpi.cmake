# lamina::mpi. Its calls of MPI are in headers, so it builds nothing and fits any MPI. As a subproject
# Lamina does not look for one: the host finds its own first.
if(PROJECT_IS_TOP_LEVEL)
  option(MPI_CXX_SKIP_MPICXX "Leave out MPI's old C++ bindings" ON)
  # FindMPI stops the configuration if MPI's programs are installed without its headers.
  find_program(mpi_wrapper mpicxx NO_CACHE)
  set(mpi_status 0)
  if(mpi_wrapper AND NOT MPI_CXX_COMPILER AND NOT MPI_HOME AND NOT DEFINED ENV{MPI_HOME})
    execute_process(COMMAND ${mpi_wrapper} -E -include mpi.h -x c++ /dev/null
                    RESULT_VARIABLE mpi_status OUTPUT_QUIET ERROR_QUIET)
  endif()
  if(mpi_status EQUAL 0)
    find_package(MPI QUIET COMPONENTS CXX)
  endif()
endif()
if(TARGET MPI::MPI_CXX)
  add_library(lamina_mpi INTERFACE)
  add_library(lamina::mpi ALIAS lamina_mpi)
  target_link_libraries(lamina_mpi INTERFACE lamina MPI::MPI_CXX)
endif()

# A test that runs a target on that many ranks of this machine. The settings are Open MPI's: they keep
# its traffic on loopback and shared memory, and let it run as root and on fewer cores than ranks.
function(lamina_add_mpi_test name ranks target)
  if(NOT TARGET ${target} OR NOT MPIEXEC_EXECUTABLE)
    add_test(NAME ${name} COMMAND ${CMAKE_COMMAND} -E echo "skipped: there is no MPI")
    set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "skipped")
    return()
  endif()
  add_test(NAME ${name} COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks}
                                $<TARGET_FILE:${target}>)
  set(settings
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
    OMPI_MCA_hwloc_base_binding_policy=none OMPI_MCA_mpi_yield_when_idle=1
    OMPI_MCA_plm=isolated OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader
    OMPI_MCA_btl_vader_single_copy_mechanism=none OMPI_MCA_oob_tcp_if_include=lo
    MPIEXEC_TIMEOUT=240 OMP_NUM_THREADS=1)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${settings}" TIMEOUT 270 PROCESSORS ${ranks})
endfunction()
