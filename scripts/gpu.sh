# Part of ./dev: tests and benchmarks on a real GPU.

# The headers that the tests need, with their CMake files, and the oracle.
pack_for_gpu() {
  need_for_everything
  install_missing
  is_debian || fail "--pack copies Debian's packages. Install $(printf '%s, ' "${libraries[@]}")on the GPU machine."
  rm -rf build-offline && mkdir -p build-offline/reference
  dpkg-query -L libeigen3-dev doctest-dev nlohmann-json3-dev | grep -E '/include/|\.cmake$' |
    while read -r path; do [[ ! -f $path ]] || echo "$path"; done | xargs cp --parents -t build-offline
  local reference
  reference=$(reference_folder)
  [[ -z $reference ]] || cp -r "$reference/oracle" build-offline/reference
  echo "dev: take build-offline/ along, and run ./dev gpu there"
}

run_gpu() {
  if [[ ${1-} == --pack ]]; then
    pack_for_gpu
    return
  fi
  has nvidia-smi || fail "there is no NVIDIA driver here. ./dev test runs the backend on an emulated GPU."
  nvidia-smi --query-gpu=name,driver_version --format=csv,noheader
  local reference capability failed=()
  reference=$(reference_folder)
  if [[ -z $reference && -d build-offline/reference/oracle ]]; then reference=$PWD/build-offline/reference; fi
  [[ -n $reference ]] || fail "the oracle is missing. Set LAMINA_REFERENCE_DIR, or bring what --pack makes."
  # Through the same PTX as the default build, so that this tests the code that ships.
  capability=$(nvidia-smi --id=0 --query-gpu=compute_cap --format=csv,noheader | tr -d '. ')
  # Debian's doctest target names /usr/include wherever it is.
  [[ ! -d build-offline ]] || export CPLUS_INCLUDE_PATH=$PWD/build-offline/usr/include
  cmake -S . -B build-gpu --log-level=WARNING -DCMAKE_BUILD_TYPE=Release -DLAMINA_CUDA=ON \
    -DLAMINA_CUDA_ARCHITECTURES="80;$capability" -DLAMINA_INSTRUCTION_SETS=baseline -DLAMINA_INSTALL=OFF \
    -DLAMINA_REFERENCE_DIR="$reference" -DCMAKE_PREFIX_PATH="$PWD/build-offline/usr" >/dev/null
  cmake --build build-gpu --parallel "$jobs" \
    --target lamina-test-{cuda,catalogue,numerics} lamina-oracle lamina-gpu-worker >/dev/null

  # ctest would only skip these if the library could not reach the card.
  build-gpu/tests/lamina-test-cuda --device cuda || failed+=(backend)
  ctest --test-dir build-gpu -R '^(catalogue|linalg|oracle).*\.cuda$' --parallel 3 --timeout 200 \
    --output-on-failure || failed+=(ctest)
  local tool cases
  for tool in memcheck racecheck; do
    cases='reductions*'
    [[ $tool == racecheck ]] || cases+=',elementwise*,running totals*,the last of*,a bad index*,*stream*,jit*bad index*,jit*dynamic*'
    timeout 60 compute-sanitizer --tool $tool --error-exitcode 1 --report-api-errors no \
      build-gpu/tests/lamina-test-cuda --device cuda --test-case="$cases" | tail -n 12 || failed+=($tool)
  done
  python3 bench/compare_gpu.py build-gpu/bench/lamina-gpu-worker "$@" || failed+=(bench)
  ((${#failed[@]} == 0)) || fail "gpu failed: ${failed[*]}"
}
