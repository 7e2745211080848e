# Installs somewhere else and moves the result to PREFIX, since the package must be movable.
# Takes BUILD, CONFIG and PREFIX.
file(REMOVE_RECURSE ${PREFIX} ${PREFIX}-unmoved)
execute_process(COMMAND ${CMAKE_COMMAND} --install ${BUILD} --config "${CONFIG}"
                        --prefix ${PREFIX}-unmoved COMMAND_ERROR_IS_FATAL ANY)
file(RENAME ${PREFIX}-unmoved ${PREFIX})

file(GLOB_RECURSE headers ${PREFIX}/*.h)
if(NOT headers MATCHES "/lamina/lamina\\.h")
  message(FATAL_ERROR "lamina/lamina.h was not installed")
endif()
list(FILTER headers EXCLUDE REGEX "/lamina/eigen\\.h$")  # a host asks for the bridge by name
foreach(header IN LISTS headers)
  file(STRINGS ${header} private REGEX "^#include (\"|<Eigen|<omp)")
  if(private)
    message(FATAL_ERROR "${header} needs what a host may not have: ${private}")
  endif()
endforeach()
