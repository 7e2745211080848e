find_package(doctest REQUIRED)
find_package(nlohmann_json 3 REQUIRED)

set(skipped_status 77)

# Test code is not optimised: the time goes into compiling it, not into running it.
add_library(lamina_test_settings INTERFACE)
target_include_directories(lamina_test_settings INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_options(lamina_test_settings INTERFACE -O0)
target_link_libraries(lamina_test_settings INTERFACE lamina::lamina)

add_library(lamina_test_device OBJECT support/device.cpp)
target_link_libraries(lamina_test_device PUBLIC lamina_test_settings ${CMAKE_DL_LIBS})
if(LAMINA_USES_CUDA)
  add_subdirectory(kernels/emulated_gpu)
  set(emulated_libraries cublas cufft cusolver nvrtc)
  list(TRANSFORM emulated_libraries PREPEND lamina_emulated_)
  list(TRANSFORM emulated_libraries REPLACE ".+" "\"$<TARGET_FILE:\\0>\"" OUTPUT_VARIABLE files)
  list(JOIN files "," files)
  target_compile_definitions(lamina_test_device PRIVATE "LAMINA_EMULATED_LIBRARIES=${files}")
endif()

# Most of the cost of a test file, to the compiler and to clang-tidy, is in the headers that all of
# them include. So a folder's files are compiled several at a time, and their names must not clash.
function(lamina_group_sources target)
  set_target_properties(${target} PROPERTIES
    UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12
    UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
endfunction()

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp)
list(FILTER sources EXCLUDE REGEX "/device.cpp$")
add_library(lamina_test_support OBJECT ${sources})
target_compile_definitions(lamina_test_support
  PRIVATE LAMINA_TEST_SKIPPED=${skipped_status}
  PUBLIC DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_link_libraries(lamina_test_support PUBLIC lamina_test_settings doctest::doctest)
lamina_group_sources(lamina_test_support)
set_source_files_properties(support/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# lamina_add_test_program(NAME FOLDERS ... [SEES ...]): the doctest program lamina-test-NAME, made of
# those folders' files. It may include the private headers of the layers that it SEES.
function(lamina_add_test_program name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;SEES")
  list(TRANSFORM arg_FOLDERS APPEND /*.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${arg_FOLDERS})
  add_executable(lamina-test-${name} ${sources})
  target_link_libraries(lamina-test-${name} PRIVATE lamina_test_support lamina_test_device)
  foreach(layer IN LISTS arg_SEES)
    target_include_directories(lamina-test-${name} PRIVATE ${PROJECT_SOURCE_DIR}/${layer}/src)
  endforeach()
  lamina_group_sources(lamina-test-${name})
endfunction()

foreach(name core autodiff graph transforms nn interop)
  lamina_add_test_program(${name} FOLDERS ${name})
endforeach()
lamina_add_test_program(scalar FOLDERS scalar SEES scalar)
lamina_add_test_program(kernels FOLDERS kernels/cpu SEES core)
lamina_add_test_program(compiler FOLDERS compiler SEES core kernels graph compiler)
lamina_add_test_program(numerics FOLDERS numerics numerics/linalg)
lamina_add_test_program(catalogue FOLDERS catalogue catalogue/entries)
lamina_add_test_program(allocations FOLDERS allocations SEES kernels)
target_link_libraries(lamina-test-interop PRIVATE Eigen3::Eigen)
set_source_files_properties(scalar/std_math_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(graph/sources_test.cpp PROPERTIES
                            COMPILE_OPTIONS -g1 SKIP_UNITY_BUILD_INCLUSION ON)
foreach(name IN LISTS LAMINA_LAYERS ITEMS catalogue allocations)
  if(NOT name STREQUAL kernels)
    add_test(NAME ${name} COMMAND lamina-test-${name})
  endif()
endforeach()

if(LAMINA_USES_OPENMP)
  target_link_libraries(lamina-test-kernels PRIVATE OpenMP::OpenMP_CXX)
  target_link_libraries(lamina-test-scalar PRIVATE OpenMP::OpenMP_CXX)
endif()
add_test(NAME kernels.unknown_set COMMAND lamina-test-kernels)
set_tests_properties(kernels.unknown_set PROPERTIES
                     ENVIRONMENT LAMINA_ISA=nonsense PASS_REGULAR_EXPRESSION "LAMINA_ISA is")
foreach(set IN LISTS lamina_known_sets)
  add_test(NAME kernels.${set} COMMAND lamina-test-kernels)
  set_tests_properties(kernels.${set} PROPERTIES
                       ENVIRONMENT LAMINA_ISA=${set} SKIP_RETURN_CODE ${skipped_status})
endforeach()
# jit writes other code for each width of vector.
foreach(set baseline avx2)
  add_test(NAME compiler.${set} COMMAND lamina-test-compiler --source-file=*loop_shapes*,*vector* --test-case-exclude=stencils*)
  set_tests_properties(compiler.${set} PROPERTIES ENVIRONMENT LAMINA_ISA=${set} SKIP_RETURN_CODE ${skipped_status})
endforeach()
foreach(set IN LISTS lamina_sets)
  add_test(NAME kernels.symbols.${set}
           COMMAND ${CMAKE_COMMAND} -DNM=${CMAKE_NM} -DSET=${set}
                   "-DOBJECTS=$<TARGET_OBJECTS:lamina_loops_${set}>"
                   -P ${CMAKE_CURRENT_SOURCE_DIR}/kernels/cpu/private_symbols.cmake)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS oracle/*.cpp)
add_executable(lamina-oracle ${sources})
target_link_libraries(lamina-oracle PRIVATE lamina_test_device nlohmann_json::nlohmann_json)
lamina_group_sources(lamina-oracle)

# Tests named *.cuda need a GPU, and are skipped without one. Those named *.emulated run on the CPU.
set(devices cpu)
if(LAMINA_USES_CUDA)
  list(APPEND devices emulated cuda)
  lamina_add_test_program(cuda FOLDERS kernels/cuda SEES core kernels)
  target_include_directories(lamina-test-cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  foreach(program test-cuda test-catalogue test-numerics oracle)
    add_dependencies(lamina-${program} ${emulated_libraries})
  endforeach()
  foreach(device emulated cuda)
    add_test(NAME backend.${device} COMMAND lamina-test-cuda --device ${device})
    add_test(NAME catalogue.${device} COMMAND lamina-test-catalogue --device ${device})
    add_test(NAME linalg.${device} COMMAND lamina-test-numerics --source-file=*/linalg/* --device ${device})
  endforeach()
  set_tests_properties(catalogue.emulated PROPERTIES LABELS slow)
  set_tests_properties(backend.cuda linalg.cuda catalogue.cuda PROPERTIES SKIP_RETURN_CODE ${skipped_status})
endif()

# These run jit's code on the interpreter, which checks every access and needs no C compiler.
set(checked_tests catalogue.checked)
add_test(NAME catalogue.checked COMMAND lamina-test-catalogue --source-file=*jit_test*)
set_tests_properties(catalogue.checked PROPERTIES ENVIRONMENT LAMINA_TEST_ALL=1)
foreach(name compiler transforms scalar numerics nn)
  # processes_test is about the C compiler and its cache.
  add_test(NAME ${name}.checked COMMAND lamina-test-${name} --source-file-exclude=*processes_test*)
  list(APPEND checked_tests ${name}.checked)
endforeach()

if(LAMINA_REFERENCE_DIR)
  find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
  function(lamina_add_oracle_test name options)
    add_test(NAME oracle.${name}
             COMMAND Python3::Interpreter ${LAMINA_REFERENCE_DIR}/oracle/check.py
                     --skip ${CMAKE_CURRENT_SOURCE_DIR}/oracle/skip.txt
                     "'$<TARGET_FILE:lamina-oracle>' ${options}")
    set_tests_properties(oracle.${name} PROPERTIES SKIP_REGULAR_EXPRESSION "there is no cuda device here")
  endfunction()
  foreach(device IN LISTS devices)
    foreach(mode eager vmap)
      lamina_add_oracle_test(${mode}.${device} "--mode ${mode} --device ${device}")
    endforeach()
  endforeach()
  # Each case is a compilation, so all of them would take ten minutes.
  lamina_add_oracle_test(jit.cpu "--mode jit --every 64")
  foreach(mode jit jit-vmap)
    lamina_add_oracle_test(${mode}.checked "--mode ${mode}")
    list(APPEND checked_tests oracle.${mode}.checked)
  endforeach()
endif()
set_property(TEST ${checked_tests} APPEND PROPERTY ENVIRONMENT LAMINA_CHECK_JIT=1)

lamina_guard_jit_in_tests()
add_subdirectory(api)
add_subdirectory(debugger)
add_subdirectory(faults)
add_subdirectory(fuzz)
add_subdirectory(interop/files)
add_subdirectory(interop/mpi)
add_subdirectory(layers)
add_subdirectory(manual)
add_subdirectory(packaging)
add_subdirectory(parsers)
