# The hot loops are built once for each instruction set, and one is chosen at start-up.

set(lamina_known_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  list(APPEND lamina_known_sets avx2 avx512)
endif()
set(LAMINA_INSTRUCTION_SETS ${lamina_known_sets} CACHE STRING
    "The instruction sets to build CPU kernels for; baseline is always built")
set(lamina_sets baseline ${LAMINA_INSTRUCTION_SETS})
list(REMOVE_DUPLICATES lamina_sets)

set(lamina_flags_avx2 -mavx2 -mfma)
set(lamina_flags_avx512 -mavx2 -mfma -mavx512f -mavx512dq -mavx512bw -mavx512vl
                        -mprefer-vector-width=512)

# glibc has vector forms of all the functions we need from 2.35 on. Elsewhere they run a lane at a time.
include(CheckLibraryExists)
check_library_exists(mvec _ZGVbN2v_tanh "" LAMINA_HAVE_LIBMVEC)
if(LAMINA_HAVE_LIBMVEC)
  target_link_libraries(lamina PRIVATE mvec)
  set_source_files_properties(${PROJECT_SOURCE_DIR}/kernels/src/codegen/target.cpp
                              PROPERTIES COMPILE_DEFINITIONS LAMINA_HAVE_LIBMVEC)
  list(APPEND LAMINA_PKGCONFIG_LIBS -lmvec)
endif()

# Integers wrap, and a formula rounds the same way in every loop: no multiply-add is fused unasked.
set(lamina_arithmetic -fwrapv -fno-math-errno -fno-trapping-math -ffp-contract=off)
target_compile_options(lamina_kernels PRIVATE ${lamina_arithmetic})
target_compile_options(lamina_compiler PRIVATE ${lamina_arithmetic})  # it folds and interprets them

file(GLOB lamina_loops CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels/src/cpu/loops/*.cpp)
set_source_files_properties(${PROJECT_SOURCE_DIR}/kernels/src/cpu/loops/blocked_products.cpp
                            ${PROJECT_SOURCE_DIR}/kernels/src/cpu/loops/factorizations.cpp
                            PROPERTIES COMPILE_OPTIONS -ffp-contract=fast)
foreach(set IN LISTS lamina_sets)
  if(NOT set IN_LIST lamina_known_sets)
    message(FATAL_ERROR "LAMINA_INSTRUCTION_SETS: ${set} is not one of ${lamina_known_sets}")
  endif()
  set(target lamina_loops_${set})
  lamina_add_objects(${target} SOURCES ${lamina_loops} SEES kernels core)
  target_link_libraries(${target} PRIVATE Eigen3::Eigen)
  # A private namespace for each build, Eigen's too, keeps the linker from handing one build's code to
  # another build or to the host. So does optimising always: it inlines the std:: functions.
  target_compile_definitions(${target} PRIVATE
    LAMINA_SET=${set} Eigen=lamina_eigen_${set} EIGEN_DONT_PARALLELIZE EIGEN_NO_DEBUG
    $<$<BOOL:${LAMINA_HAVE_LIBMVEC}>:LAMINA_HAVE_LIBMVEC>)
  target_compile_options(${target} PRIVATE -O3 ${lamina_arithmetic} ${lamina_flags_${set}})
  set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
  string(TOUPPER ${set} upper)
  target_compile_definitions(lamina_kernels PRIVATE LAMINA_HAS_${upper})
endforeach()

if(LAMINA_OPENMP AND OpenMP_CXX_FOUND)
  set(LAMINA_USES_OPENMP ON)
  target_link_libraries(lamina_kernels PRIVATE OpenMP::OpenMP_CXX)
  target_link_libraries(lamina PRIVATE OpenMP::OpenMP_CXX)
  list(APPEND LAMINA_PKGCONFIG_LIBS ${OpenMP_CXX_FLAGS})
else()
  set(LAMINA_USES_OPENMP OFF)
endif()

if(LAMINA_BLAS)
  set(BLA_SIZEOF_INTEGER 4)
  find_package(BLAS REQUIRED)
  target_link_libraries(lamina PRIVATE BLAS::BLAS)
  set_source_files_properties(${PROJECT_SOURCE_DIR}/kernels/src/cpu/host_blas.cpp
                              PROPERTIES COMPILE_DEFINITIONS LAMINA_USES_BLAS)
  list(APPEND LAMINA_PKGCONFIG_LIBS ${BLAS_LINKER_FLAGS} ${BLAS_LIBRARIES})
endif()
