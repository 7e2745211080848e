# Part of ./dev: finds out which packages are missing, and installs them.

has() { command -v "$1" >/dev/null; }
is_debian() { has apt-get && has dpkg-query; }

missing=()
libraries=()

# need_program COMMAND DEBIAN_PACKAGE
need_program() { has "$1" || missing+=("$2"); }

# need_library DEBIAN_PACKAGE DESCRIPTION. Off Debian, only CMake can tell whether it is there.
need_library() {
  libraries+=("$2")
  if is_debian && [[ $(dpkg-query -W -f '${db:Status-Status}' "$1" 2>/dev/null) != installed ]]; then
    missing+=("$1")
  fi
}

need_for_library() {
  need_program "${CXX:-c++}" g++
  need_program cmake cmake
  need_program ninja ninja-build
  need_library libeigen3-dev "Eigen 3.4 or later"
}

need_for_everything() {
  need_for_library
  need_program python3 python3
  need_program pkg-config pkg-config
  need_program "${FC:-gfortran}" gfortran
  need_library libblas-dev BLAS
  need_library coinor-libipopt-dev Ipopt
  need_library doctest-dev doctest
  need_library locales "glibc's locale sources (optional)"
  need_library libceres-dev "Ceres 2"
  need_library nlohmann-json3-dev nlohmann/json
  need_library libopenmpi-dev "MPI (optional)"
  python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
}

install_missing() {
  ((${#missing[@]})) || return 0
  is_debian || fail "install what Debian calls ${missing[*]}, then run this again."
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  if ((EUID != 0)); then
    has sudo || fail "as root, run: apt-get install ${missing[*]}"
    apt=(sudo "${apt[@]}")
  fi
  echo "dev: installing ${missing[*]}"
  "${apt[@]}" update
  "${apt[@]}" install --yes --no-install-recommends --no-remove "${missing[@]}" >/dev/null
  missing=()
}

# The command for an LLVM tool of a version in [OLDEST, NEWEST], or else for the oldest.
llvm_tool() {
  local tool=$1 oldest=$2 newest=$3 version
  for ((version = oldest; version <= newest; ++version)); do
    if has "$tool-$version"; then echo "$tool-$version" && return; fi
    if has "$tool" && [[ $("$tool" --version) == *"version $version."* ]]; then echo "$tool" && return; fi
  done
  echo "$tool-$oldest"
}

# use_python_packages NAME REQUIREMENTS. Puts an environment that has them on the PATH.
use_python_packages() {
  local venv=$cache/$1 pins=$2
  if ! cmp -s "$pins" "$venv/requirements.txt"; then
    python3 -m venv --clear "$venv" && "$venv/bin/pip" install --quiet --requirement "$pins" || return
    cp "$pins" "$venv"
  fi
  PATH=$venv/bin:$PATH
}

# need_conda_prefix VARIABLE PREFIX FILE PACKAGE...
# Makes a prefix that has the file, unless the variable says that it is the user's own.
need_conda_prefix() {
  local variable=$1 prefix=$2 file=$3
  [[ ! -e $prefix/$file ]] || return 0
  [[ -z ${!variable-} ]] || fail "$variable is $prefix, which has no $file."
  has micromamba || fail "install micromamba, or set $variable to a prefix that has $file."
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "${@:4}"
  [[ -e $prefix/$file ]] || fail "$prefix has no $file."
}
