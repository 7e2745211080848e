cmake_language(DEFER CALL lamina_guard_jit_in_tests)
add_subdirectory(export_c)

add_library(example_plot STATIC plot/canvas.cpp plot/chart.cpp plot/heat_map.cpp plot/save.cpp)
lamina_group_by_folder(example_plot)
target_include_directories(example_plot INTERFACE plot)
target_compile_options(example_plot PRIVATE -O0)  # it takes longer to optimise than to run
# Pictures go beside the programs, so that none litters the folder that it is run from.
target_compile_definitions(example_plot PRIVATE "PLOT_FOLDER=\"${CMAKE_CURRENT_BINARY_DIR}\"")
if(LAMINA_BUILD_TESTS)
  add_executable(check_plot plot/check.cpp)
  target_compile_options(check_plot PRIVATE -O0)
  target_link_libraries(check_plot PRIVATE example_plot)
  add_test(NAME plot COMMAND check_plot)
endif()

# An example is a folder of sources. Its target is declared here, so that its binary can take the
# folder's name: <build>/examples/curve_fit.
add_executable(curve_fit
  curve_fit/fit_curve.cpp
  curve_fit/generated_data.cpp
  curve_fit/levenberg_marquardt.cpp
  curve_fit/main.cpp
  curve_fit/nist_file.cpp
  curve_fit/nist_models.cpp
  curve_fit/nist_suite.cpp)
lamina_group_by_folder(curve_fit)
target_link_libraries(curve_fit PRIVATE lamina::lamina Eigen3::Eigen example_plot)

add_executable(heat_equation heat_equation/main.cpp)
target_link_libraries(heat_equation PRIVATE lamina::lamina example_plot)

if(TARGET lamina::mpi)
  add_executable(heat_mpi heat_mpi/main.cpp)
  target_link_libraries(heat_mpi PRIVATE lamina::mpi)
endif()

if(LAMINA_BUILD_TESTS)
  add_test(NAME curve_fit.generated COMMAND curve_fit)
  add_test(NAME heat_equation COMMAND heat_equation)
  lamina_add_mpi_test(heat_mpi 3 heat_mpi)
  if(LAMINA_REFERENCE_DIR)
    add_test(NAME curve_fit.nist COMMAND curve_fit ${LAMINA_REFERENCE_DIR}/data/nist)
    set_tests_properties(curve_fit.nist PROPERTIES
                         PASS_REGULAR_EXPRESSION "\n54 of 54 fits agree to 6 digits")
  endif()
endif()

foreach(example conv_net poisson hamiltonian_monte_carlo time_loop)
  add_executable(${example} ${example}/main.cpp)
  target_link_libraries(${example} PRIVATE lamina::lamina example_plot)
  if(LAMINA_BUILD_TESTS)
    add_test(NAME ${example} COMMAND ${example})
  endif()
endforeach()

add_library(bal_file OBJECT bundle_adjust/bal_file.cpp)
target_link_libraries(bal_file PUBLIC Eigen3::Eigen)

add_executable(bundle_adjust
  bundle_adjust/levenberg_marquardt.cpp
  bundle_adjust/main.cpp
  bundle_adjust/normal_equations.cpp
  bundle_adjust/reprojection.cpp)
lamina_group_by_folder(bundle_adjust)
target_link_libraries(bundle_adjust PRIVATE lamina::lamina bal_file)

find_package(Ceres 2 QUIET)
if(Ceres_FOUND)
  add_executable(ceres_functor ceres_functor/main.cpp)
  target_link_libraries(ceres_functor PRIVATE lamina::lamina bal_file Ceres::ceres)
  if(LAMINA_BUILD_TESTS)
    add_test(NAME ceres_functor
             COMMAND ceres_functor ${CMAKE_CURRENT_SOURCE_DIR}/bundle_adjust/problems/small.txt)
  endif()
endif()

if(LAMINA_BUILD_TESTS)
  function(add_bundle_adjust_test name file expected)
    add_test(NAME bundle_adjust.${name} COMMAND bundle_adjust ${file}
             WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/bundle_adjust/problems)
    set_tests_properties(bundle_adjust.${name} PROPERTIES PASS_REGULAR_EXPRESSION "${expected}")
  endfunction()

  # Generated, with pixels exact to 6 decimals. One camera starts with no rotation, and one point is
  # never seen.
  add_bundle_adjust_test(small small.txt "final cost [0-9.]+e-1[0-9]\n$")
  add_bundle_adjust_test(bad_index bad_index.txt "line 3: expected a point index from 0 to 1")
  add_bundle_adjust_test(bad_number bad_number.txt "line 4: expected a camera parameter.*'-5x'")
  add_bundle_adjust_test(truncated truncated.txt "line 2: .* found the end of the file")

  if(LAMINA_REFERENCE_DIR)
    find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
    set(bal_problem ${CMAKE_CURRENT_BINARY_DIR}/problem-16-22106-pre.txt)
    add_test(NAME bundle_adjust.decompress
             COMMAND Python3::Interpreter -c
                     "import lzma, sys\nopen(sys.argv[2], 'wb').write(lzma.open(sys.argv[1]).read())"
                     ${LAMINA_REFERENCE_DIR}/data/bal/problem-16-22106-pre.txt.xz ${bal_problem})
    add_bundle_adjust_test(bal ${bal_problem}
                           "0: cost 4\\.185660e\\+06\n.*final cost 1\\.80[0-9]+e\\+04\n$")
    set_tests_properties(bundle_adjust.decompress PROPERTIES FIXTURES_SETUP bal_problem)
    set_tests_properties(bundle_adjust.bal PROPERTIES FIXTURES_REQUIRED bal_problem)
  endif()
endif()

# Lamina's generated code does these examples' work, so they are built for a short compile time.
function(add_solver_example name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;LINKS")
  add_executable(${name} ${arg_SOURCES})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE lamina::lamina example_plot ${arg_LINKS})
  if(LAMINA_BUILD_TESTS)
    add_test(NAME ${name} COMMAND ${name})
  endif()
endfunction()

if(TARGET OpenMP::OpenMP_CXX)
  add_solver_example(hyperelasticity SOURCES hyperelasticity/main.cpp
                     LINKS Eigen3::Eigen OpenMP::OpenMP_CXX)
endif()

find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND)
  pkg_check_modules(Ipopt QUIET IMPORTED_TARGET ipopt)
endif()
if(Ipopt_FOUND)
  add_solver_example(optimal_control SOURCES optimal_control/main.cpp optimal_control/program.cpp
                     LINKS PkgConfig::Ipopt)
endif()
