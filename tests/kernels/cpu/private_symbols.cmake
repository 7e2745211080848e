# The linker keeps one copy of each shared symbol. If one instruction set's objects defined a symbol
# that the host or another set defines too, an older processor could be handed the newer code.
# Takes NM, SET and OBJECTS.
execute_process(COMMAND ${NM} --defined-only --extern-only ${OBJECTS}
                OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[0-9a-f]+ [A-Za-z] [^\n]+" symbols "${listing}")
if(NOT symbols)
  message(FATAL_ERROR "nm found no symbols in ${OBJECTS}")
endif()

# A mangled name that mentions the set's namespace, or its Eigen's, is that set's alone.
string(LENGTH ${SET} length)
list(FILTER symbols EXCLUDE REGEX "${length}${SET}|lamina_eigen_${SET}")
# The compilers' exception machinery, which is the same for every set.
list(FILTER symbols EXCLUDE REGEX " DW\\.ref\\.| __clang_call_terminate$")
if(symbols)
  list(JOIN symbols "\n" symbols)
  message(FATAL_ERROR "The ${SET} kernels export symbols outside their namespaces:\n${symbols}")
endif()
