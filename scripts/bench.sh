# Part of ./dev: the comparison with other libraries.

need_python_venv() { python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv); }

# Sets LAMINA_ENZYME_PYTHON for lamina-jit-race, unless the user has: an empty one leaves Enzyme out.
find_enzyme() {
  [[ -z ${LAMINA_ENZYME_PYTHON+set} ]] || return 0
  # In a subshell, so that the other rows keep their own Python and JAX.
  LAMINA_ENZYME_PYTHON=$(use_python_packages enzyme bench/scalar/enzyme/requirements.txt >&2 &&
    command -v python3) || echo "dev: going on without Enzyme" >&2
  export LAMINA_ENZYME_PYTHON
}

# Installs and builds only what the chosen rows need.
run_bench() {
  local torch=${LAMINA_TORCH_PREFIX:-$cache/torch} adept=${LAMINA_ADEPT_PREFIX:-$cache/adept}
  local compare needs need targets=()
  compare=(python3 bench/compare.py --build build --torch "$torch" --reference "$(reference_folder)")
  need_program python3 python3
  install_missing
  needs=$("${compare[@]}" --needs "$@")
  [[ $needs != usage:* ]] || needs= # the answer to --help

  for need in $needs; do
    case $need in
      table)
        need_conda_prefix LAMINA_TORCH_PREFIX "$torch" lib/libtorch_cpu.so pytorch-cpu numpy
        need_library libceres-dev "Ceres 2"
        need_library libadolc-dev ADOL-C
        need_library libcolpack-dev ColPack
        need_python_venv
        targets+=(lamina-{worker,gradbench,limits,sparse-worker})
        ;;
      plain)
        need_python_venv
        targets+=(lamina-plain-race lamina-more-plain-race)
        ;;
      costs) targets+=(lamina-{scalar-costs,jit-growth,against-tensors}) ;;
      adept)
        need_conda_prefix LAMINA_ADEPT_PREFIX "$adept" lib/libadept.a adept
        LAMINA_ADEPT_PREFIX=$(realpath "$adept")
        export LAMINA_ADEPT_PREFIX # for bench/scalar/programs.cmake
        targets+=(lamina-{adept,jit}-race)
        ;;
      enzyme) need_python_venv ;;
    esac
  done
  if [[ -n $needs ]]; then
    need_for_library
    need_library nlohmann-json3-dev nlohmann/json
    install_missing
    configure OFF ON
    build --target "${targets[@]}"
  fi
  if [[ $needs == *table* ]]; then
    build --target lamina-ceres-race || echo "dev: going on without the race against Ceres" >&2
  fi
  if [[ $needs == *enzyme* ]]; then find_enzyme; fi
  "${compare[@]}" "$@"
}
