# Makes CPack's archive, and unpacks it to PREFIX, of which the build knows nothing.
# Takes CPACK, BUILD, CONFIG and PREFIX.
cmake_path(GET PREFIX PARENT_PATH folder)
file(REMOVE_RECURSE ${folder})
execute_process(COMMAND ${CPACK} -C "${CONFIG}" -B ${folder}/packed WORKING_DIRECTORY ${BUILD}
                COMMAND_ERROR_IS_FATAL ANY)
file(GLOB archive ${folder}/packed/*.tar.gz)
file(ARCHIVE_EXTRACT INPUT ${archive} DESTINATION ${folder})
file(REMOVE_RECURSE ${folder}/packed)  # CPack's own copy of the files must not be what a host finds
file(GLOB unpacked ${folder}/lamina-*)
file(RENAME ${unpacked} ${PREFIX})

file(GLOB_RECURSE printers ${PREFIX}/lamina_gdb.py)
if(NOT printers)
  message(FATAL_ERROR "gdb's printers were not installed")
endif()
file(GLOB_RECURSE headers ${PREFIX}/*.h)
if(NOT headers MATCHES "/lamina/lamina\\.h")
  message(FATAL_ERROR "lamina/lamina.h was not installed")
endif()
list(FILTER headers EXCLUDE REGEX "/eigen(_[a-z_]+)?\\.h$")  # a host asks for the bridge by name
foreach(header IN LISTS headers)
  file(STRINGS ${header} private REGEX "^#include (\"|<Eigen|<omp)")
  if(private)
    message(FATAL_ERROR "${header} needs what a host may not have: ${private}")
  endif()
endforeach()
