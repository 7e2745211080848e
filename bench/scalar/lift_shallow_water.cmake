# Writes a copy of shallow_water.h with all the edits that its owner would make for jit.
function(lamina_lift_shallow_water original copy)
  file(READ ${original} text)
  function(edit old new)
    string(FIND "${text}" "${old}" place)
    if(place EQUAL -1)
      message(FATAL_ERROR "${original} no longer has the text '${old}'")
    endif()
    string(REPLACE "${old}" "${new}" text "${text}")
    set(text "${text}" PARENT_SCOPE)
  endfunction()

  edit("minmod<T>(" "lamina::lift_branches(minmod<T>)(")
  edit("hll(l, r)" "lamina::lift_branches(hll<T>)(l, r)")
  edit("if (s > fastest) fastest = s" "fastest = max(fastest, s)")
  # So that one program can hold both.
  edit("namespace swe {" "#include <lamina/lamina.h>\n\nnamespace lifted_swe {")

  file(CONFIGURE OUTPUT ${copy} CONTENT "@text@" @ONLY)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${original})
endfunction()
