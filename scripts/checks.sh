# Part of ./dev: the slow checks that CI does not run.

# sanitize_with PRESET FILTER PROGRAM... The allocation counts are left out: these builds change them.
sanitize_with() {
  local preset=$1 filter=$2 program failed=()
  shift 2
  cmake --preset "$preset" --log-level=WARNING >/dev/null
  cmake --build "build-$preset" --parallel "$jobs" --target "${@/#/lamina-test-}"
  for program; do
    echo "dev: $program under the $preset sanitizer"
    LAMINA_CACHE_DIR=$PWD/build-$preset/jit-cache \
      "$(find "build-$preset/tests" -type f -name "lamina-test-$program")" "$filter" || failed+=("$program")
  done
  ((${#failed[@]} == 0)) || fail "the $preset sanitizer failed: ${failed[*]}"
}

run_sanitize() {
  local kind=${1-both}
  [[ $kind =~ ^(address|thread|both)$ ]] || fail "sanitize takes address or thread, not $kind."
  need_for_everything
  install_missing
  export CMAKE_GENERATOR=${CMAKE_GENERATOR:-Ninja}
  if has ccache; then export CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER-ccache}; fi
  # Some tests ask for more memory than there is, and one loads two copies of the library.
  export ASAN_OPTIONS=allocator_may_return_null=1:detect_odr_violation=1:${ASAN_OPTIONS-}
  export UBSAN_OPTIONS=print_stacktrace=1:${UBSAN_OPTIONS-}
  [[ $kind == thread ]] ||
    sanitize_with address '--test-case-exclude=*2^31*' core kernels autodiff transforms linalg nn jit catalogue files faults
  [[ $kind == address ]] || sanitize_with thread '--test-case=*thread*' core autodiff transforms jit faults
}
