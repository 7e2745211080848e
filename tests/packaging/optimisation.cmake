# Configures a host in several ways, and reads from its compile commands what is optimised.
# Takes CXX, SOURCE, EIGEN, GENERATOR and BUILD.

# `library` and `host` are the last -O flags that they are to get.
function(expect library host type flags)
  execute_process(
    COMMAND ${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/host -B ${BUILD} -G ${GENERATOR}
            -DWAY=add_subdirectory -DLAMINA_SOURCE=${SOURCE} -DEigen3_DIR=${EIGEN} -DLAMINA_CUDA=OFF
            -DCMAKE_CXX_COMPILER=${CXX} -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
            -DCMAKE_BUILD_TYPE=${type} -DCMAKE_CXX_FLAGS=${flags}
    OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
  foreach(target lamina_core lamina_kernels lamina_compiler lamina_interop host_objects)
    set(wanted "${library}")
    if(target STREQUAL host_objects)
      set(wanted "${host}")
    endif()
    file(STRINGS ${BUILD}/compile_commands.json commands REGEX "\"command\".*/${target}[.]dir/")
    if(NOT commands)
      message(FATAL_ERROR "nothing is compiled for ${target}")
    endif()
    foreach(command IN LISTS commands)
      set(found none)
      if(command MATCHES ".* (-O[^ ]*) ")
        set(found ${CMAKE_MATCH_1})
      endif()
      if(NOT found STREQUAL wanted)
        message(FATAL_ERROR "with '${type}' and '${flags}', ${target} needs ${wanted}:\n${command}")
      endif()
    endforeach()
  endforeach()
endfunction()

expect(-O3 none "" "")
expect(none none Debug "")
expect(-O2 -O2 RelWithDebInfo "")
expect(-Og -Og "" -Og)
