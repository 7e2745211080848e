find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
set(arguments "")
foreach(layer IN LISTS LAMINA_LAYERS)
  list(APPEND arguments --layer ${layer} "$<JOIN:$<TARGET_PROPERTY:lamina_${layer},LAMINA_USES>,$<COMMA>>,"
                        $<TARGET_OBJECTS:lamina_${layer}>)
endforeach()
add_test(NAME layers COMMAND_EXPAND_LISTS
         COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_layers.py --nm ${CMAKE_NM} ${arguments})
