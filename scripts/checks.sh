# Part of ./dev: the checks that need a build of their own.

failures=()
report_failures() { ((${#failures[@]} == 0)) || fail "these failed: ${failures[*]}"; }

# check_programs LABEL BUILD_FOLDER "PROGRAM..." COMMAND...
# Builds lamina-test-PROGRAM, and runs the command with that in place of {}.
check_programs() {
  local label=$1 folder=$2 programs program path log
  read -ra programs <<<"$3"
  shift 3
  cmake --build "$folder" --parallel "$jobs" --target "${programs[@]/#/lamina-test-}"
  for program in "${programs[@]}"; do
    echo "dev: $label: $program"
    path=$(find "$folder/tests" -type f -name "lamina-test-$program")
    log=$folder/$label-$program.log
    # If its compiler fails, jit warns and goes on without the code that is to be tested.
    LAMINA_CACHE_DIR=$PWD/$folder/jit-cache "${@/#\{\}/$path}" 2>&1 | tee "$log" &&
      ! grep -q 'lamina warning: jit: .*compiler' "$log" || failures+=("$label/$program")
  done
}

# These cases pass over billions of elements, which takes too long when each is checked or emulated.
without_huge='--test-case-exclude=*2^31*'

# ---- sanitizers

configure_sanitized() {
  need_for_everything
  if [[ $1 == address ]]; then
    need_program clang++-16 clang-16
    need_program llvm-symbolizer-16 llvm-16
    need_library libclang-rt-16-dev "Clang 16's sanitizers"
  fi
  install_missing
  configure_preset "$1"
}

# Some tests ask for more memory than there is, and one loads two copies of the library.
sanitizer_settings=(
  "ASAN_OPTIONS=allocator_may_return_null=1:detect_odr_violation=1:${ASAN_OPTIONS-}"
  "UBSAN_OPTIONS=print_stacktrace=1:${UBSAN_OPTIONS-}")

# under_address "PROGRAM..." OPTION
under_address() {
  configure_sanitized address
  check_programs address build-address "$1" env "${sanitizer_settings[@]}" {} "$2"
}

# under_thread "PROGRAM..."
under_thread() {
  configure_sanitized thread
  check_programs thread build-thread "$1" {} '--test-case=*thread*'
}

# The allocation counts are left out: these builds change them.
run_sanitize() {
  local kind=${1-both}
  [[ $kind =~ ^(address|thread|both|short)$ ]] || fail "sanitize takes address, thread or short, not $kind."
  if [[ $kind == short ]]; then
    under_address "core autodiff compiler scalar files" "$without_huge,a long *"
    under_thread "autodiff scalar"
  fi
  if [[ $kind =~ address|both ]]; then under_address "${layers[*]} catalogue files faults" "$without_huge"; fi
  if [[ $kind =~ thread|both ]]; then under_thread "core kernels autodiff graph compiler transforms scalar numerics faults"; fi
  report_failures
}

run_fuzz_parsers() {
  local seconds=${1-60} parsers=("${@:2}") parser folder
  [[ $seconds =~ ^[1-9][0-9]*$ ]] || fail "fuzz-parsers takes a positive number of seconds, not '$seconds'."
  ((${#parsers[@]})) || parsers=(npy safetensors einsum)
  for parser in "${parsers[@]}"; do
    [[ $parser =~ ^(npy|safetensors|einsum)$ ]] || fail "the parsers are npy, safetensors and einsum, not $parser."
  done
  configure_sanitized address
  cmake --build build-address --parallel "$jobs" --target lamina-fuzz-parser
  for parser in "${parsers[@]}"; do
    folder=build-address/fuzz/$parser
    mkdir -p "$folder/corpus"
    echo "dev: fuzzing $parser for $seconds s, into $folder/log"
    if env "${sanitizer_settings[@]}" build-address/tests/parsers/lamina-fuzz-parser "--$parser" "$folder/corpus" \
      -max_total_time="$seconds" -timeout=20 -artifact_prefix="$folder/" -print_coverage=1 &>"$folder/log"; then
      grep -w DONE "$folder/log"
    else
      grep -vE '^(#[0-9]+\s|\s*(UN)?COVERED_)' "$folder/log" | tail -n 100
      failures+=("$parser")
    fi
  done
  report_failures
}

# ---- ports

# Clang evaluates arguments in the opposite order to GCC.
port_clang() {
  need_program clang++-16 clang-16
  install_missing
  configure_preset debug -DCMAKE_CXX_COMPILER=clang++-16 -DLAMINA_CUDA=OFF -DLAMINA_OPENMP=OFF
  cmake --build --preset debug --parallel "$jobs" --target lamina-test-{api,core,autodiff,transforms,catalogue}
  ctest --preset debug --parallel "$jobs" --no-tests=error -R '^(core|autodiff|transforms|catalogue)$' ||
    failures+=(clang)
}

port_eigen5() {
  local prefix=${LAMINA_EIGEN5_PREFIX:-$cache/eigen5}
  # Only Eigen 5 has this file. Without it, CMake would quietly take the system's Eigen.
  need_conda_prefix LAMINA_EIGEN5_PREFIX "$prefix" include/eigen3/Eigen/Version eigen=5
  export LAMINA_EIGEN5_PREFIX=$prefix
  install_missing
  configure ON OFF eigen5
  # Whatever includes Eigen, and the tests of the products that it computes.
  cmake --build build-eigen5 --parallel "$jobs" --target lamina-test-{core,kernels,autodiff,interop,numerics,nn} \
    lamina-oracle curve_fit bundle_adjust hyperelasticity
  ctest --test-dir build-eigen5 --parallel "$jobs" --output-on-failure --no-tests=error \
    -R '^(core|autodiff|interop|numerics|nn|hyperelasticity|oracle\.eager\.cpu)$|^(kernels|curve_fit|bundle_adjust)\.' ||
    failures+=(eigen5)
}

# check_emulated LABEL BUILD_FOLDER EMULATOR...
# A program that starts itself again would leave the emulator, as the compiler's processes_test and faults do.
check_emulated() {
  check_programs "$1" "$2" "${layers[*]} files" \
    "${@:3}" {} "$without_huge" '--source-file-exclude=*processes_test*'
}

# The ordinary build, with every instruction set in it, on a processor that has no AVX.
port_nehalem() {
  need_program qemu-x86_64 qemu-user
  install_missing
  configure ON ON
  check_emulated nehalem build qemu-x86_64 -cpu Nehalem
}

port_aarch64() {
  need_program qemu-aarch64 qemu-user
  need_program aarch64-linux-gnu-g++ g++-aarch64-linux-gnu
  install_missing
  configure_preset aarch64
  check_emulated aarch64 build-aarch64 \
    env LAMINA_CC=aarch64-linux-gnu-gcc qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu
}

run_ports() {
  local port
  (($#)) || set -- clang eigen5 nehalem aarch64
  for port; do
    [[ $port =~ ^(clang|eigen5|nehalem|aarch64)$ ]] || fail "the ports are clang, eigen5, nehalem and aarch64, not $port."
  done
  need_for_everything
  for port; do "port_$port"; done
  report_failures
}
