# Part of ./dev: the comparison with other libraries.

run_bench() {
  local torch=${LAMINA_TORCH_PREFIX:-$cache/torch}
  if [[ -z ${LAMINA_TORCH_PREFIX-} && ! -e $torch/lib/libtorch_cpu.so ]]; then
    has micromamba || fail "install micromamba, or set LAMINA_TORCH_PREFIX to a prefix that has LibTorch."
    micromamba create --yes --quiet --prefix "$torch" --channel conda-forge pytorch-cpu numpy
  fi
  need_for_library
  need_program python3 python3
  need_library nlohmann-json3-dev nlohmann/json
  need_library libceres-dev "Ceres 2"
  need_library libadolc-dev ADOL-C
  need_library libcolpack-dev ColPack
  python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
  install_missing
  configure OFF ON
  build --target lamina-{worker,gradbench,limits,sparse-worker}
  build --target lamina-ceres-race || echo "dev: going on without the race against Ceres" >&2
  python3 bench/compare.py --build build --torch "$torch" --reference "$(reference_folder)" "$@"
}
