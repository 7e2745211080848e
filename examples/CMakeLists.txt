cmake_language(DEFER CALL lamina_guard_jit_in_tests)
add_subdirectory(export_c)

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
target_link_libraries(curve_fit PRIVATE lamina::lamina Eigen3::Eigen)

add_executable(heat_equation heat_equation/main.cpp)
target_link_libraries(heat_equation PRIVATE lamina::lamina)

if(LAMINA_BUILD_TESTS)
  add_test(NAME curve_fit.generated COMMAND curve_fit)
  add_test(NAME heat_equation COMMAND heat_equation)
  if(LAMINA_REFERENCE_DIR)
    add_test(NAME curve_fit.nist COMMAND curve_fit ${LAMINA_REFERENCE_DIR}/data/nist)
    set_tests_properties(curve_fit.nist PROPERTIES
                         PASS_REGULAR_EXPRESSION "\n54 of 54 fits agree to 6 digits")
  endif()
endif()
