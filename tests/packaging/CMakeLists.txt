# Each way that a host project can use Lamina.
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(scratch ${CMAKE_CURRENT_BINARY_DIR})

# Never built: it shows the host's source to clang-tidy.
add_library(lamina_test_host OBJECT EXCLUDE_FROM_ALL host/main.cpp)
target_link_libraries(lamina_test_host PRIVATE lamina::lamina)

function(lamina_add_script_test name)
  add_test(NAME packaging.${name}
           COMMAND ${CMAKE_COMMAND} -DCXX=${CMAKE_CXX_COMPILER} "-DFLAGS=${CMAKE_CXX_FLAGS}" ${ARGN}
                   -P ${here}/${name}.cmake)
endfunction()

function(lamina_add_host_test way)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TARGET" "OPTIONS;RUN")
  add_test(NAME packaging.${way}
           COMMAND ${CMAKE_CTEST_COMMAND} --build-and-test ${here}/host ${scratch}/${way}
                   --build-generator ${CMAKE_GENERATOR} --build-target ${arg_TARGET} --build-noclean
                   --build-options -DWAY=${way} -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
                                   "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}" ${arg_OPTIONS} ${arg_RUN})
endfunction()

# These compile the host but do not link it, which would build the whole library again.
set(source_options -DLAMINA_SOURCE=${PROJECT_SOURCE_DIR} -DEigen3_DIR=${Eigen3_DIR})
lamina_add_host_test(add_subdirectory TARGET host_objects
                     OPTIONS ${source_options} -DLAMINA_CUDA_ARCHITECTURES=80)  # this one runs nvcc
lamina_add_host_test(FetchContent TARGET host_objects OPTIONS ${source_options} -DLAMINA_CUDA=OFF)

# A whole build with no toolkit to be found. It is unoptimised, to be quick. It tries the
# host's BLAS too, if there is one.
find_package(BLAS QUIET)
lamina_add_host_test(without_cuda TARGET host
  OPTIONS ${source_options} -DLAMINA_CUDA=OFF -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON
          -DLAMINA_BLAS=${BLAS_FOUND}
          -DLAMINA_INSTRUCTION_SETS=baseline -DCMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}
  RUN --test-command host)

if(LAMINA_INSTALL)
  set(prefix ${scratch}/prefix)
  lamina_add_script_test(install -DBUILD=${PROJECT_BINARY_DIR} -DCONFIG=$<CONFIG> -DPREFIX=${prefix})
  set_tests_properties(packaging.install PROPERTIES FIXTURES_SETUP installed)

  set(acceptance "")
  if(LAMINA_REFERENCE_DIR)
    set(acceptance ${LAMINA_REFERENCE_DIR}/acceptance)
  endif()
  lamina_add_host_test(find_package TARGET host
    OPTIONS -Dlamina_DIR=${prefix}/${CMAKE_INSTALL_LIBDIR}/cmake/lamina
            -DACCEPTANCE=${acceptance} -Ddoctest_DIR=${doctest_DIR}
    RUN --test-command host)

  if(TARGET lamina::mpi)
    add_test(NAME packaging.mpi
             COMMAND ${CMAKE_CTEST_COMMAND} --build-and-test ${here}/mpi_host ${scratch}/mpi
                     --build-generator ${CMAKE_GENERATOR}
                     --build-options -Dlamina_DIR=${prefix}/${CMAKE_INSTALL_LIBDIR}/cmake/lamina
                                     -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
                                     "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}"
                                     -DMPI_CXX_COMPILER=${MPI_CXX_COMPILER}
                                     -DEXAMPLE=${PROJECT_SOURCE_DIR}/examples/heat_mpi/main.cpp)
    set_tests_properties(packaging.mpi PROPERTIES FIXTURES_REQUIRED installed)
  endif()

  find_package(PkgConfig REQUIRED)
  lamina_add_script_test(pkg_config -DPKG_CONFIG=${PKG_CONFIG_EXECUTABLE} -DPROGRAM=${scratch}/host
                         -DFOLDER=${prefix}/${CMAKE_INSTALL_LIBDIR}/pkgconfig)
  set_tests_properties(packaging.find_package packaging.pkg_config
                       PROPERTIES FIXTURES_REQUIRED installed)
  lamina_guard_jit_in_tests()

  # The same program again, where jit must warn and run on the ordinary kernels.
  add_test(NAME packaging.without_compiler COMMAND ${scratch}/find_package/host)
  set_tests_properties(packaging.find_package PROPERTIES FIXTURES_SETUP host_built)
  set_tests_properties(packaging.without_compiler PROPERTIES FIXTURES_REQUIRED host_built
    ENVIRONMENT "LAMINA_CC=${scratch}/no-compiler;LAMINA_CACHE_DIR=${PROJECT_BINARY_DIR}/jit-cache")
endif()
