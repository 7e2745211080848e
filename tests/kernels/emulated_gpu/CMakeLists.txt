# Stand-ins for libcuda.so.1 and the toolkit's libraries, which run on the CPU. Never installed.
add_library(lamina_emulated_driver SHARED driver.cpp kernels.cpp memory.cpp streams.cpp)
set_target_properties(lamina_emulated_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_include_directories(lamina_emulated_driver PUBLIC ${PROJECT_SOURCE_DIR}/tests
  ${PROJECT_SOURCE_DIR}/core/include ${PROJECT_SOURCE_DIR}/core/src ${PROJECT_SOURCE_DIR}/kernels/src)
# From CUDA 13 on, <cuda/std/complex> is in a folder of its own.
list(TRANSFORM CUDAToolkit_INCLUDE_DIRS APPEND /cccl OUTPUT_VARIABLE cccl)
target_include_directories(lamina_emulated_driver SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS} ${cccl})
target_compile_options(lamina_emulated_driver PRIVATE -O1 -fno-semantic-interposition ${lamina_arithmetic})
target_link_libraries(lamina_emulated_driver PRIVATE ${CMAKE_DL_LIBS})

# Each has the major version of the real one.
function(lamina_add_emulated_library name header macro)
  find_file(LAMINA_${name}_HEADER ${header} PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH REQUIRED)
  file(STRINGS ${LAMINA_${name}_HEADER} definition REGEX "define +${macro} ")
  string(REGEX MATCH "[0-9]+" major "${definition}")
  add_library(lamina_emulated_${name} SHARED ${name}.cpp)
  set_target_properties(lamina_emulated_${name} PROPERTIES OUTPUT_NAME ${name} SOVERSION ${major})
  target_compile_options(lamina_emulated_${name} PRIVATE -O1)
  target_link_libraries(lamina_emulated_${name} PRIVATE lamina_emulated_driver)
endfunction()
lamina_add_emulated_library(cublas cublas_api.h CUBLAS_VER_MAJOR)
lamina_add_emulated_library(cufft cufft.h CUFFT_VER_MAJOR)
lamina_add_emulated_library(cusolver cusolver_common.h CUSOLVER_VER_MAJOR)

add_library(lamina_emulated_nvrtc SHARED nvrtc.cpp
  ${PROJECT_SOURCE_DIR}/core/src/support/locks.cpp ${PROJECT_SOURCE_DIR}/core/src/support/process.cpp)
set_target_properties(lamina_emulated_nvrtc PROPERTIES
                      OUTPUT_NAME nvrtc SOVERSION ${CUDAToolkit_VERSION_MAJOR})
target_include_directories(lamina_emulated_nvrtc PRIVATE
  ${PROJECT_SOURCE_DIR}/core/include ${PROJECT_SOURCE_DIR}/core/src ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(lamina_emulated_nvrtc SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(lamina_emulated_nvrtc PRIVATE
  LAMINA_REAL_NVRTC="${CUDA_nvrtc_LIBRARY}" LAMINA_HOST_COMPILER="${CMAKE_CXX_COMPILER}")
target_link_libraries(lamina_emulated_nvrtc PRIVATE ${CMAKE_DL_LIBS})
