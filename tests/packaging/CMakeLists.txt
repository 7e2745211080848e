# Each way that a host project can use Lamina.
set(here ${CMAKE_CURRENT_SOURCE_DIR})
set(scratch ${CMAKE_CURRENT_BINARY_DIR})
set(LAMINA_OTHER_EIGEN_DIR "" CACHE PATH
    "The folder of another version's Eigen3Config.cmake, for the host of packaging.other_eigen")

# Never built: it shows the hosts' sources to clang-tidy.
add_library(lamina_test_host OBJECT EXCLUDE_FROM_ALL host/main.cpp eigen_host/main.cpp eigen_host/solver.cpp)
target_link_libraries(lamina_test_host PRIVATE lamina::lamina Eigen3::Eigen)

function(lamina_add_script_test name)
  add_test(NAME packaging.${name}
           COMMAND ${CMAKE_COMMAND} -DCXX=${CMAKE_CXX_COMPILER} "-DFLAGS=${CMAKE_CXX_FLAGS}" ${ARGN}
                   -P ${here}/${name}.cmake)
endfunction()

# Builds TARGET, or else all, of the project in that folder, and then runs the program RUN.
function(lamina_add_host_test name folder)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "TARGET;RUN" "OPTIONS")
  list(TRANSFORM arg_TARGET PREPEND "--build-target;")
  list(TRANSFORM arg_RUN PREPEND "--test-command;")
  add_test(NAME packaging.${name}
           COMMAND ${CMAKE_CTEST_COMMAND} --build-and-test ${here}/${folder} ${scratch}/${name}
                   --build-generator ${CMAKE_GENERATOR} ${arg_TARGET} --build-noclean
                   --build-options -DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}
                                   "-DCMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}"
                                   "-DCMAKE_CXX_FLAGS=${CMAKE_CXX_FLAGS}" ${arg_OPTIONS} ${arg_RUN})
endfunction()

# This runs nvcc and compiles the host, but does not link it, which would build the whole library.
lamina_add_host_test(add_subdirectory host TARGET host_objects
  OPTIONS -DWAY=add_subdirectory -DLAMINA_SOURCE=${PROJECT_SOURCE_DIR} -DEigen3_DIR=${Eigen3_DIR}
          -DLAMINA_CUDA_ARCHITECTURES=80)
set_tests_properties(packaging.add_subdirectory PROPERTIES LABELS slow
                     ENVIRONMENT "NVCC_APPEND_FLAGS=-Xcicc -O0 -Xptxas -O0")  # to be quick

if(NOT CMAKE_CONFIGURATION_TYPES)
  lamina_add_script_test(optimisation -DSOURCE=${PROJECT_SOURCE_DIR} -DEIGEN=${Eigen3_DIR}
                         "-DGENERATOR=${CMAKE_GENERATOR}" -DBUILD=${scratch}/optimisation)
endif()

# A whole build from a git URL, with no toolkit to be found. It is unoptimised, to be quick. It tries
# the host's BLAS too, if there is one.
find_package(BLAS QUIET)
find_package(Git QUIET)
list(JOIN LAMINA_LAYERS "|" layers)
lamina_add_script_test(repository -DGIT=${GIT_EXECUTABLE} -DSOURCE=${PROJECT_SOURCE_DIR}
                       "-DLAYERS=${layers}" -DREPOSITORY=${scratch}/lamina.git)
lamina_add_host_test(FetchContent host RUN host
  OPTIONS -DWAY=FetchContent -DLAMINA_URL=file://${scratch}/lamina.git -DEigen3_DIR=${Eigen3_DIR}
          -DLAMINA_CUDA=AUTO -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON -DLAMINA_BLAS=${BLAS_FOUND}
          -DLAMINA_INSTRUCTION_SETS=baseline -DCMAKE_BUILD_TYPE=None)
set_tests_properties(packaging.repository PROPERTIES FIXTURES_SETUP repository COST 100)
# The longest test starts first.
set_tests_properties(packaging.FetchContent PROPERTIES FIXTURES_REQUIRED repository COST 100 LABELS slow)
if(NOT Git_FOUND)
  set_tests_properties(packaging.repository packaging.FetchContent PROPERTIES DISABLED ON)
endif()

if(NOT LAMINA_INSTALL OR NOT PROJECT_IS_TOP_LEVEL)
  lamina_guard_jit_in_tests()
  return()
endif()

# The rest use CPack's archive.
set(prefix "${scratch}/unpacked here/lamina")
set(package -Dlamina_DIR=${prefix}/${CMAKE_INSTALL_LIBDIR}/cmake/lamina)
lamina_add_script_test(archive -DCPACK=${CMAKE_CPACK_COMMAND} -DBUILD=${PROJECT_BINARY_DIR}
                       -DCONFIG=$<CONFIG> -DPREFIX=${prefix})
set_tests_properties(packaging.archive PROPERTIES FIXTURES_SETUP installed)

set(acceptance "")
if(LAMINA_REFERENCE_DIR)
  set(acceptance ${LAMINA_REFERENCE_DIR}/acceptance)
endif()
lamina_add_host_test(find_package host RUN host
  OPTIONS -DWAY=find_package ${package} -DLAMINA_VERSION=1.0
          -DACCEPTANCE=${acceptance} -Ddoctest_DIR=${doctest_DIR})
set_tests_properties(packaging.find_package PROPERTIES FIXTURES_SETUP host_built)

find_package(PkgConfig REQUIRED)
lamina_add_script_test(pkg_config -DPKG_CONFIG=${PKG_CONFIG_EXECUTABLE} -DPROGRAM=${scratch}/host
                       -DFOLDER=${prefix}/${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(host_eigen ${Eigen3_DIR})
if(LAMINA_OTHER_EIGEN_DIR)
  set(host_eigen ${LAMINA_OTHER_EIGEN_DIR})
endif()
lamina_add_host_test(other_eigen eigen_host RUN eigen_host
  OPTIONS ${package} -DEIGEN_FOLDER=${host_eigen}
          -DCMAKE_DISABLE_FIND_PACKAGE_OpenMP=ON -DCMAKE_DISABLE_FIND_PACKAGE_CUDAToolkit=ON)
set_tests_properties(packaging.find_package packaging.pkg_config packaging.other_eigen
                     PROPERTIES FIXTURES_REQUIRED installed)

if(TARGET lamina::mpi)
  lamina_add_host_test(mpi mpi_host OPTIONS ${package} -DMPI_CXX_COMPILER=${MPI_CXX_COMPILER}
                                            -DEXAMPLE=${PROJECT_SOURCE_DIR}/examples/heat_mpi/main.cpp)
  set_tests_properties(packaging.mpi PROPERTIES FIXTURES_REQUIRED installed)
endif()

if(acceptance)
  add_test(NAME packaging.acceptance COMMAND ${scratch}/find_package/acceptance)
  set_tests_properties(packaging.acceptance PROPERTIES FIXTURES_REQUIRED host_built)
endif()
lamina_guard_jit_in_tests()

# The same programs again, where jit must warn and run on the ordinary kernels.
function(lamina_add_test_without_compiler name program)
  add_test(NAME packaging.${name} COMMAND ${scratch}/find_package/${program})
  set_tests_properties(packaging.${name} PROPERTIES FIXTURES_REQUIRED host_built ${ARGN}
    ENVIRONMENT "LAMINA_CC=${scratch}/no-compiler;LAMINA_CACHE_DIR=${PROJECT_BINARY_DIR}/jit-cache")
endfunction()
lamina_add_test_without_compiler(without_compiler host
  PASS_REGULAR_EXPRESSION "batched gradient: right, not compiled")
if(acceptance)
  lamina_add_test_without_compiler(acceptance.without_compiler acceptance)
endif()
