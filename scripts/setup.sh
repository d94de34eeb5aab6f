# shellcheck shell=bash
# Functions shared by the scripts in this directory. Sourcing it changes to the repository root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
build_directory=build

# require_version PROGRAM NAME ACTUAL REQUIRED
require_version() {
  if [[ $3 ]] && printf '%s\n' "$4" "$3" | sort --version-sort --check=quiet; then return; fi
  local problem="is version $3"
  [[ $3 ]] || problem="cannot be run"
  echo "Sotto needs $2 $4 or later, but $1 $problem." \
    "docs/building.md says how to get it without root." >&2
  exit 1
}

# Checks the two tools that packages.txt cannot supply. CMakeLists.txt requires the same versions.
check_toolchain() {
  local version configured_compiler compiler
  version=$(cmake --version 2>/dev/null | awk 'NR == 1 { print $3 }') || true
  require_version cmake CMake "$version" 4.4
  read -ra compiler <<<"${CXX:-c++}"
  # A configured build keeps its compiler, whatever CXX says.
  configured_compiler=$(sed -n 's/^CMAKE_CXX_COMPILER:[A-Z]*=//p' "$build_directory/CMakeCache.txt" 2>/dev/null) || true
  [[ -z $configured_compiler ]] || compiler=("$configured_compiler")
  local name=GCC required=16
  [[ $("${compiler[@]}" --version 2>/dev/null) != *clang* ]] || name=clang required=22
  version=$("${compiler[@]}" -dumpversion 2>/dev/null) || true
  require_version "${compiler[*]}" "$name" "$version" "$required"
}

# install_packages JOB: installs the missing packages of JOB and of the jobs above it in packages.txt.
install_packages() {
  check_toolchain
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian, so nothing is installed; docs/building.md lists what Sotto needs." >&2
    return
  fi
  local package missing_packages=() sudo_prefix=()
  while read -r package; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing_packages+=("$package")
  done < <(awk -v job="[$1]" '/^\[/ { if (seen) exit; seen = $0 == job; next } !/^#/' scripts/packages.txt)
  ((${#missing_packages[@]})) || return 0
  ((EUID == 0)) || sudo_prefix=(sudo)
  echo "Installing${sudo_prefix:+ with sudo}: ${missing_packages[*]}" >&2
  "${sudo_prefix[@]}" apt-get update -qq
  "${sudo_prefix[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing_packages[@]}"
}

# configure [CMAKE OPTION ...]
configure() {
  local initial_options=()
  # Compiling each part as one unit halves the time of a first build.
  [[ -e $build_directory/CMakeCache.txt ]] ||
    initial_options=(-G Ninja -DCMAKE_UNITY_BUILD=ON -DCMAKE_UNITY_BUILD_BATCH_SIZE=0)
  cmake -S . -B "$build_directory" "${initial_options[@]}" --log-level=WARNING "$@"
}

# build TARGET
build() {
  cmake --build "$build_directory" --parallel "$(nproc)" --target "$1"
}

# run_tests [CTEST OPTION ...]
run_tests() {
  # One more job than there are cores, since the cluster tests spend most of their time waiting.
  ctest --test-dir "$build_directory" --parallel "$(($(nproc) + 1))" --output-on-failure "$@"
}

# Open MPI refuses root, and more ranks than it counts cores, unless told otherwise.
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
export OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe
# These scripts run on one machine, so their ranks need no network.
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,vader OMPI_MCA_oob_tcp_if_include=lo
