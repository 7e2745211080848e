# Stand-ins for libcuda.so.1, libcublas.so and libnvrtc.so, which run on the CPU. Never installed.
add_library(lamina_emulated_driver SHARED driver.cpp kernels.cpp memory.cpp streams.cpp)
set_target_properties(lamina_emulated_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1)
target_include_directories(lamina_emulated_driver PUBLIC ${PROJECT_SOURCE_DIR}/tests PRIVATE
  ${PROJECT_SOURCE_DIR}/core/include ${PROJECT_SOURCE_DIR}/core/src ${PROJECT_SOURCE_DIR}/kernels/src)
# From CUDA 13 on, <cuda/std/complex> is in a folder of its own.
list(TRANSFORM CUDAToolkit_INCLUDE_DIRS APPEND /cccl OUTPUT_VARIABLE cccl)
target_include_directories(lamina_emulated_driver SYSTEM PUBLIC ${CUDAToolkit_INCLUDE_DIRS} ${cccl})
target_compile_options(lamina_emulated_driver PRIVATE -O1 -fno-semantic-interposition ${lamina_arithmetic})
target_link_libraries(lamina_emulated_driver PRIVATE ${CMAKE_DL_LIBS})

add_library(lamina_emulated_cublas SHARED cublas.cpp)
set_target_properties(lamina_emulated_cublas PROPERTIES
                      OUTPUT_NAME cublas SOVERSION ${CUDAToolkit_VERSION_MAJOR})
target_link_libraries(lamina_emulated_cublas PRIVATE lamina_emulated_driver)

# cuSOLVER is numbered apart from the toolkit.
list(GET CUDAToolkit_INCLUDE_DIRS 0 headers)
file(STRINGS ${headers}/cusolver_common.h version REGEX "define +CUSOLVER_VER_MAJOR")
string(REGEX MATCH "[0-9]+" version "${version}")
add_library(lamina_emulated_cusolver SHARED cusolver.cpp)
set_target_properties(lamina_emulated_cusolver PROPERTIES OUTPUT_NAME cusolver SOVERSION ${version})
target_include_directories(lamina_emulated_cusolver PRIVATE
  ${PROJECT_SOURCE_DIR}/core/include ${PROJECT_SOURCE_DIR}/core/src ${PROJECT_SOURCE_DIR}/kernels/src)
target_compile_options(lamina_emulated_cusolver PRIVATE -O0)
target_link_libraries(lamina_emulated_cusolver PRIVATE lamina_emulated_driver)

add_library(lamina_emulated_nvrtc SHARED nvrtc.cpp ${PROJECT_SOURCE_DIR}/core/src/support/process.cpp)
set_target_properties(lamina_emulated_nvrtc PROPERTIES
                      OUTPUT_NAME nvrtc SOVERSION ${CUDAToolkit_VERSION_MAJOR})
target_include_directories(lamina_emulated_nvrtc PRIVATE
  ${PROJECT_SOURCE_DIR}/core/include ${PROJECT_SOURCE_DIR}/core/src ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(lamina_emulated_nvrtc SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(lamina_emulated_nvrtc PRIVATE
  LAMINA_REAL_NVRTC="${CUDA_nvrtc_LIBRARY}" LAMINA_HOST_COMPILER="${CMAKE_CXX_COMPILER}")
target_link_libraries(lamina_emulated_nvrtc PRIVATE ${CMAKE_DL_LIBS})
