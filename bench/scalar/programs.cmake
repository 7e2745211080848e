# The programs that measure scalar code. All are built only on request.
set(scalar ${LAMINA_REFERENCE_DIR}/scalar)
set(adept $ENV{LAMINA_ADEPT_PREFIX})
set(for_this_machine -O3 -march=native)  # as race.cpp asks

function(lamina_add_scalar_benchmark target source)
  lamina_add_benchmark(${target} EXCLUDE_FROM_ALL ${source})
  target_include_directories(${target} SYSTEM PRIVATE ${scalar})
  target_compile_options(${target} PRIVATE ${for_this_machine})
endfunction()

lamina_add_scalar_benchmark(lamina-jit-growth scalar/jit_growth.cpp)
lamina_add_scalar_benchmark(lamina-against-tensors scalar/against_tensors.cpp)
if(TARGET OpenMP::OpenMP_CXX)
  lamina_add_scalar_benchmark(lamina-scalar-costs scalar/costs.cpp)
  target_link_libraries(lamina-scalar-costs PRIVATE OpenMP::OpenMP_CXX)
endif()

if(NOT adept)
  return()
endif()

lamina_add_reference_race(lamina-adept-race ${scalar}/race.cpp)
target_include_directories(lamina-adept-race PRIVATE ${scalar})
target_compile_options(lamina-adept-race PRIVATE ${for_this_machine})

include(scalar/lift_shallow_water.cmake)
set(lifted ${CMAKE_CURRENT_BINARY_DIR}/lifted)
lamina_lift_shallow_water(${scalar}/shallow_water.h ${lifted}/lifted_shallow_water.h)
lamina_add_scalar_benchmark(lamina-jit-race scalar/jit_race.cpp)
target_include_directories(lamina-jit-race SYSTEM PRIVATE ${lifted})
target_compile_definitions(lamina-jit-race PRIVATE
  ENZYME_SCRIPT="${CMAKE_CURRENT_LIST_DIR}/enzyme/run.py" REFERENCE_CODES="${scalar}")

foreach(race lamina-adept-race lamina-jit-race)
  target_include_directories(${race} SYSTEM PRIVATE ${adept}/include)
  target_link_libraries(${race} PRIVATE
    ${adept}/lib/libadept.a $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
endforeach()
