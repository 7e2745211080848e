# The CUDA backend. nvcc only turns the kernels into an image that the library carries as data, so
# CUDA is never enabled as a language of the host's project, and nothing of the toolkit is linked.

set(LAMINA_CUDA AUTO CACHE STRING "Build the CUDA backend: AUTO (if there is a toolkit), ON or OFF")
set_property(CACHE LAMINA_CUDA PROPERTY STRINGS AUTO ON OFF)
set(LAMINA_CUDA_ARCHITECTURES "80;90" CACHE STRING
    "Compute capabilities to compile for; newer GPUs compile the lowest one's PTX on first use")

set(lamina_oldest_toolkit 12.4)
string(TOUPPER "${LAMINA_CUDA}" wanted)
set(LAMINA_USES_CUDA OFF)
if(wanted STREQUAL "AUTO")
  if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
    find_package(CUDAToolkit ${lamina_oldest_toolkit} QUIET)
  endif()
  if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE AND TARGET CUDA::cublas AND TARGET CUDA::nvrtc
     AND TARGET CUDA::cusolver)
    set(LAMINA_USES_CUDA ON)
  endif()
elseif(LAMINA_CUDA)
  find_package(CUDAToolkit ${lamina_oldest_toolkit} REQUIRED)
  set(LAMINA_USES_CUDA ON)
endif()

set(lamina_nvcc ${CUDAToolkit_NVCC_EXECUTABLE} -std=c++20)
if(CMAKE_CUDA_HOST_COMPILER)
  list(APPEND lamina_nvcc -ccbin ${CMAKE_CUDA_HOST_COMPILER})
endif()
# A toolkit that is there but cannot compile C++20 here must not break a build that never asked for it.
if(LAMINA_USES_CUDA AND wanted STREQUAL "AUTO")
  if(NOT DEFINED LAMINA_NVCC_STATUS)
    file(WRITE ${PROJECT_BINARY_DIR}/nvcc_probe.cu "#include <complex>\n#include <span>\n")
    execute_process(COMMAND ${lamina_nvcc} -ptx nvcc_probe.cu WORKING_DIRECTORY ${PROJECT_BINARY_DIR}
                    RESULT_VARIABLE status OUTPUT_QUIET ERROR_QUIET)
    set(LAMINA_NVCC_STATUS ${status} CACHE INTERNAL "")
  endif()
  if(NOT LAMINA_NVCC_STATUS EQUAL 0)
    message(STATUS "Lamina: nvcc does not work here; -DLAMINA_CUDA=ON shows why")
    set(LAMINA_USES_CUDA OFF)
  endif()
endif()
message(STATUS "Lamina: CUDA backend ${LAMINA_USES_CUDA}")

set(folder ${PROJECT_SOURCE_DIR}/kernels/src/cuda)
if(NOT LAMINA_USES_CUDA)
  lamina_add_objects(lamina_cuda SOURCES ${folder}/absent.cpp SEES kernels core)
  return()
endif()

set(architectures ${LAMINA_CUDA_ARCHITECTURES})
if(NOT architectures MATCHES "^[0-9]+(;[0-9]+)*$")
  message(FATAL_ERROR "LAMINA_CUDA_ARCHITECTURES must be numbers such as 80;90, not ${architectures}")
endif()
list(REMOVE_DUPLICATES architectures)
list(SORT architectures COMPARE NATURAL)
list(GET architectures 0 lowest)
set(targets -gencode arch=compute_${lowest},code=compute_${lowest})
foreach(architecture IN LISTS architectures)
  list(APPEND targets -gencode arch=compute_${lowest},code=sm_${architecture})
endforeach()

set(image ${PROJECT_BINARY_DIR}/lamina_kernels.fatbin)
add_custom_command(
  OUTPUT ${image}
  # As on the CPU, no multiply-add is fused unasked.
  COMMAND ${lamina_nvcc} -fatbin ${targets} --fmad=false --expt-relaxed-constexpr
          -Xfatbin -compress-all --threads 0
          "$<$<BOOL:${CMAKE_COMPILE_WARNING_AS_ERROR}>:-Werror;all-warnings>"
          -diag-suppress 177  # an inline function that only the CPU calls is "never referenced"
          -I${PROJECT_SOURCE_DIR}/core/include -I${PROJECT_SOURCE_DIR}/core/src
          -I${PROJECT_SOURCE_DIR}/kernels/src
          -MD -MF ${image}.d -MT lamina_kernels.fatbin  # nvcc would not escape a space in the path
          ${folder}/device/kernels.cu -o ${image}
  DEPENDS ${folder}/device/kernels.cu
  DEPFILE ${image}.d
  COMMENT "Compiling the CUDA kernels"
  COMMAND_EXPAND_LISTS VERBATIM)

# In a target of its own, so that nothing else waits for nvcc.
lamina_add_objects(lamina_cuda_image SOURCES ${folder}/runtime/image.cpp SEES kernels)
set_source_files_properties(${folder}/runtime/image.cpp PROPERTIES OBJECT_DEPENDS ${image})
target_compile_definitions(lamina_cuda_image PRIVATE LAMINA_CUDA_IMAGE="${image}")
set_target_properties(lamina_cuda_image PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
list(REMOVE_ITEM sources ${folder}/absent.cpp ${folder}/runtime/image.cpp)
lamina_add_objects(lamina_cuda SOURCES ${sources} SEES kernels core)
target_include_directories(lamina_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
cmake_path(GET CUDA_cublas_LIBRARY PARENT_PATH cublas_folder)
cmake_path(GET CUDA_nvrtc_LIBRARY PARENT_PATH nvrtc_folder)
target_compile_definitions(lamina_cuda PRIVATE LAMINA_CUBLAS_FOLDER="${cublas_folder}"
  LAMINA_NVRTC_FOLDER="${nvrtc_folder}" LAMINA_TOOLKIT_MAJOR=${CUDAToolkit_VERSION_MAJOR})

