# Binaries land in <build>/bench. The LibTorch programs are not built here: compare.py builds them.
find_package(nlohmann_json 3.10 REQUIRED)

function(lamina_add_benchmark target)
  add_executable(${target} ${ARGN})
  target_include_directories(${target} PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
  target_link_libraries(${target} PRIVATE lamina::lamina)
endfunction()

file(GLOB evals CONFIGURE_DEPENDS gradbench/evals/*.cpp)
lamina_add_benchmark(lamina-gradbench
  gradbench/descent.cpp gradbench/main.cpp gradbench/protocol.cpp ${evals})
lamina_group_by_folder(lamina-gradbench)
target_link_libraries(lamina-gradbench PRIVATE nlohmann_json::nlohmann_json)

lamina_add_benchmark(lamina-worker comparison/worker.cpp)
lamina_add_benchmark(lamina-one-grad comparison/one_grad.cpp)
lamina_add_benchmark(lamina-gpu-worker gpu/worker.cpp)
lamina_add_benchmark(lamina-sparse-worker sparse/with_lamina.cpp)
add_executable(lamina-limits comparison/limits.cpp)
target_compile_options(lamina-limits PRIVATE -O2 -march=native -ffp-contract=fast -fno-math-errno)

# Ceres differentiates in its headers, so these flags build it for this machine, as jit does Lamina.
find_package(Ceres 2 QUIET)
if(Ceres_FOUND)
  set(examples ${PROJECT_SOURCE_DIR}/examples)
  lamina_add_benchmark(lamina-ceres-race ceres/reprojection_race.cpp
    ${examples}/bundle_adjust/bal_file.cpp ${examples}/bundle_adjust/reprojection.cpp)
  target_include_directories(lamina-ceres-race PRIVATE ${examples})
  target_compile_options(lamina-ceres-race PRIVATE -O3 -march=native)
  target_link_libraries(lamina-ceres-race PRIVATE Ceres::ceres Eigen3::Eigen)
endif()

# The reference folder's races are not this project's code. They are built only on request, without
# warnings, and are left out of compile_commands.json.
function(lamina_add_reference_race target source)
  add_executable(${target} EXCLUDE_FROM_ALL ${source})
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_compile_options(${target} PRIVATE -w)
  target_link_libraries(${target} PRIVATE lamina::lamina)
endfunction()

set(plain ${LAMINA_REFERENCE_DIR}/plain)
if(LAMINA_REFERENCE_DIR AND EXISTS ${plain})
  lamina_add_reference_race(lamina-plain-race ${plain}/workloads.cpp)
  lamina_add_benchmark(lamina-more-plain-race EXCLUDE_FROM_ALL plain/workloads.cpp)
  target_include_directories(lamina-more-plain-race SYSTEM PRIVATE ${plain})
endif()

if(LAMINA_REFERENCE_DIR AND EXISTS ${LAMINA_REFERENCE_DIR}/scalar)
  include(scalar/programs.cmake)
endif()

# What compare.py needs to compile a program as this build does.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
file(GENERATE OUTPUT toolchain-$<CONFIG>.txt CONTENT
"compiler=${CMAKE_CXX_COMPILER}
flags=${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}}
includes=$<TARGET_PROPERTY:lamina::lamina,INTERFACE_INCLUDE_DIRECTORIES>
libraries=$<TARGET_FILE:lamina::lamina>;${OpenMP_CXX_LIBRARIES}
worker=$<TARGET_FILE:lamina-worker>
")

if(LAMINA_BUILD_TESTS AND LAMINA_REFERENCE_DIR)
  find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
  set(replay Python3::Interpreter ${LAMINA_REFERENCE_DIR}/gradbench/replay.py check)
  set(tool "'$<TARGET_FILE:lamina-gradbench>'")
  add_test(NAME gradbench.jit COMMAND ${replay} "${tool} --mode jit")
  # The other evals have one form.
  add_test(NAME gradbench.plain
           COMMAND ${replay} --evals gmm,ht,kmeans,llsq,lstm,ode "${tool} --mode plain")
  set_tests_properties(gradbench.jit gradbench.plain PROPERTIES LABELS slow)
  add_test(NAME gradbench.eager COMMAND ${replay} "${tool} --mode eager")
  lamina_guard_jit_in_tests()
endif()
