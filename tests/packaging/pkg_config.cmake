# Builds and runs the host with nothing but pkg-config's flags.
# Takes CXX, FLAGS, PKG_CONFIG, FOLDER (which holds lamina.pc) and PROGRAM.
set(ENV{PKG_CONFIG_PATH} ${FOLDER})
execute_process(COMMAND ${PKG_CONFIG} --cflags --libs lamina
                OUTPUT_VARIABLE package_flags OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
separate_arguments(flags UNIX_COMMAND "${FLAGS} ${package_flags}")
execute_process(COMMAND ${CXX} -std=c++20 ${CMAKE_CURRENT_LIST_DIR}/host/main.cpp ${flags}
                        -o ${PROGRAM} COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${PROGRAM} COMMAND_ERROR_IS_FATAL ANY)

file(STRINGS ${PROGRAM} mentions REGEX "libcuda[.]so")
if(mentions)
  message(FATAL_ERROR "A program that names no CUDA device carries the CUDA backend")
endif()
