# For each test of this folder so far: keeps jit's cache in the build tree, and makes a failure of its
# C compiler fail the test, since jit would carry on with the ordinary kernels and hide the bug.
# Tests run side by side, so a thread that waits must not spin.
function(lamina_guard_jit_in_tests)
  get_directory_property(tests TESTS)
  set_property(TEST ${tests} APPEND PROPERTY
               ENVIRONMENT "LAMINA_CACHE_DIR=${PROJECT_BINARY_DIR}/jit-cache" OMP_WAIT_POLICY=passive)
  set_property(TEST ${tests} APPEND PROPERTY
               FAIL_REGULAR_EXPRESSION "lamina warning: jit: the compiler")
endfunction()
