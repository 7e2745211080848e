# The manual's code, links and operator reference. README.md here describes the conventions.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
set(here ${CMAKE_CURRENT_SOURCE_DIR})

add_library(lamina_manual_main OBJECT main.cpp)
target_link_libraries(lamina_manual_main PUBLIC lamina_test_settings)

# Sets <unit> to a source that holds the code of those pages.
function(lamina_extract unit)
  list(TRANSFORM ARGN PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE pages)
  set(source ${CMAKE_CURRENT_BINARY_DIR}/${unit}.cpp)
  add_custom_command(OUTPUT ${source} COMMAND Python3::Interpreter ${here}/extract.py ${source} ${pages}
                     DEPENDS extract.py pages.py ${pages} ${PROJECT_SOURCE_DIR}/docs/tensors.md VERBATIM)
  list(REMOVE_ITEM other_pages ${ARGN})
  set(other_pages ${other_pages} PARENT_SCOPE)
  set(${unit} ${source} PARENT_SCOPE)
endfunction()

# A page's variables may go unused, and share their names with its lambdas' parameters.
function(lamina_add_manual_program target)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE lamina_manual_main)
  target_compile_options(${target} PRIVATE
    -g0 -Wno-shadow -Wno-unused-variable -Wno-unused-but-set-variable -Wno-unknown-pragmas)
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)  # hides it from clang-tidy
endfunction()

# A page has a unit of its own if it has a main, or needs more than <lamina/lamina.h>. The rest share
# one, so a new page needs no line here.
file(GLOB other_pages CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/docs/*.md)
lamina_extract(readme README.md)
lamina_extract(tutorial docs/tutorial.md)
lamina_extract(scalar_code docs/scalar-code.md)
lamina_extract(new_operator docs/adding-an-operator.md)
lamina_extract(on_gpu docs/cuda.md)
lamina_extract(on_ranks docs/mpi.md)
lamina_extract(others ${other_pages})

lamina_add_manual_program(lamina-manual ${readme} ${tutorial} ${scalar_code} ${new_operator} ${others})
target_link_libraries(lamina-manual PRIVATE Eigen3::Eigen $<TARGET_NAME_IF_EXISTS:OpenMP::OpenMP_CXX>)
set_source_files_properties(${new_operator} PROPERTIES INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}/core/src)
add_test(NAME manual COMMAND lamina-manual)

lamina_add_manual_program(lamina-manual-cuda ${on_gpu})
if(LAMINA_USES_CUDA)
  add_dependencies(lamina-manual-cuda ${emulated_libraries})
  add_test(NAME manual.emulated COMMAND lamina-manual-cuda)
  set_tests_properties(manual.emulated PROPERTIES ENVIRONMENT_MODIFICATION
                       LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:lamina_emulated_driver>)
else()
  add_test(NAME manual.emulated COMMAND ${CMAKE_COMMAND} -E echo "skipped: this build has no CUDA")
  set_tests_properties(manual.emulated PROPERTIES SKIP_REGULAR_EXPRESSION "skipped")
endif()

if(TARGET lamina::mpi)
  lamina_add_manual_program(lamina-manual-mpi ${on_ranks})
  target_link_libraries(lamina-manual-mpi PRIVATE lamina::mpi)
endif()
lamina_add_mpi_test(manual.mpi 2 lamina-manual-mpi)
lamina_guard_jit_in_tests()

add_test(NAME manual.references COMMAND Python3::Interpreter ${here}/check_references.py)
add_test(NAME manual.operators COMMAND Python3::Interpreter ${here}/operator_reference.py --check)
