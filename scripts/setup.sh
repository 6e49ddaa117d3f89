# shellcheck shell=bash
# What the scripts share: installing what is missing, and building. It writes to standard error only, so that a
# program's output stays its own.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
build=${MOONTENSOR_BUILD:-$root/build}
[[ $build == /* ]] || build=$PWD/$build

# A need is a Debian package and a way to tell, on any system, that its contents are there.
build_needs=(
  "build-essential program cc"
  "cmake program cmake"
  "ninja-build program ninja"
  "pkg-config program pkg-config"
  "lua5.4 program lua5.4"
  "liblua5.4-dev library lua5.4"
  "libopenblas-pthread-dev library openblas"
  "liblapacke-dev header lapacke.h"
  "libedit-dev library libedit"
  "libsleef-dev library sleef"
  "libutf8proc-dev header utf8proc.h"
  "libpcre2-dev library libpcre2-8"
  "libzip-dev library libzip"
  "libjansson-dev library jansson"
  "libpng-dev library libpng16"
  "libturbojpeg0-dev library libturbojpeg"
  "libsndfile1-dev library sndfile"
)
# shellcheck disable=SC2034 # for the scripts that source this one
test_needs=(
  "lua-busted program busted"
  "libcmocka-dev library cmocka"
  "locales directory /usr/share/i18n/charmaps"
)
# shellcheck disable=SC2034
sanitizer_needs=("clang program clang" "libclang-rt-dev package")
# shellcheck disable=SC2034
aarch64_needs=(
  "gcc-aarch64-linux-gnu program aarch64-linux-gnu-gcc"
  "libc6-dev-arm64-cross package"
  "qemu-user program qemu-aarch64"
)
# shellcheck disable=SC2034
install_needs=("ccache program ccache" "luarocks program luarocks" "git program git" "g++ program c++" "zip program zip")

say() { printf 'moontensor: %s\n' "$*" >&2; }
fail() { say "$*" && exit 1; }

has_program() { command -v "$1"; }
has_library() { pkg-config --exists "$1"; }
has_header() { cc -E -include "$1" -x c /dev/null; }
has_directory() { [[ -d $1 ]]; }
has_package() { [[ $(dpkg-query -W -f '${db:Status-Status}' "$1") == installed ]]; }
has_module() { python3 -c "import $1"; }

install_missing() {
  local need package kind name missing=() as_root=()
  for need in "$@"; do
    read -r package kind name <<<"$need"
    "has_$kind" "${name:-$package}" >/dev/null 2>&1 || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  if ! has_program apt-get >/dev/null; then
    say "please install your system's equivalents of these Debian packages: ${missing[*]}"
    return 1
  fi
  if ((EUID != 0)); then
    if ! has_program sudo >/dev/null; then
      say "please run as root: apt-get install ${missing[*]}"
      return 1
    fi
    as_root=(sudo)
  fi
  say "installing with apt: ${missing[*]}"
  {
    # apt gives up if another script is using it.
    flock 9
    "${as_root[@]}" apt-get update -qq &&
      "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}"
  } >&2 </dev/null 9<"$root/scripts"
}

# install_from_conda_forge PREFIX PACKAGE...
install_from_conda_forge() {
  local installer
  installer=$(command -v micromamba || command -v mamba || command -v conda) ||
    fail "please install micromamba or conda, to get these from conda-forge: ${*:2}"
  say "installing from conda-forge in $1: ${*:2}"
  "$installer" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "${@:2}" >&2
}

# make_once FOLDER FUNCTION [TEXT...] calls the function to fill the folder, unless it has done so already and neither
# its own source nor the texts have changed since.
make_once() {
  local recipe
  recipe=$({ declare -f "$2" && printf '%s\n' "${@:3}"; } | cksum)
  [[ ! -f $1/recipe || $(<"$1/recipe") != "$recipe" ]] || return 0
  rm -rf "$1"
  "$2"
  echo "$recipe" >"$1/recipe"
}

# configure [CMake options]
# shellcheck disable=SC2120 # other scripts pass them
configure() {
  local first=() output
  if [[ ! -f $build/CMakeCache.txt ]]; then
    first=(-G Ninja)
    # nvcc is slow, and of no use without a driver. The second file is the driver's under WSL.
    [[ -e /dev/nvidiactl || -e /dev/dxg ]] || first+=(-DMOONTENSOR_CUDA=OFF)
  fi
  output=$(cmake -S "$root" -B "$build" "${first[@]}" "$@" 2>&1 </dev/null) && return
  printf '%s\n' "$output" >&2
  return 1
}

# cached VARIABLE: its value in the build's CMake cache.
cached() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }

# The CMake option for a build that is only to be tested here.
one_instruction_set() {
  local isa=baseline
  if grep -qsw avx2 /proc/cpuinfo; then isa=avx2; fi
  echo "-DMOONTENSOR_INSTRUCTION_SETS=$isa"
}

# Configures build-sanitizers, and makes it the build. It is at -O1, since compiling takes most of its time.
configure_sanitizers() {
  build=$root/build-sanitizers
  configure -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=None \
    "-DCMAKE_C_FLAGS=-O1 -gline-tables-only -fno-omit-frame-pointer" -DMOONTENSOR_SANITIZE=address,undefined \
    -DMOONTENSOR_WERROR=ON -DMOONTENSOR_CUDA=OFF "$(one_instruction_set)"
}

# prepare NAME NEED...: installs the needs and configures, unless the build remembers having done so for this list.
prepare() {
  local record=$build/needs-$1
  shift
  [[ -f $record && -f $build/CMakeCache.txt && $(<"$record") == "$*" ]] && return
  install_missing "$@" && configure && printf '%s\n' "$*" >"$record"
}

prepare_build() { prepare build "${build_needs[@]}"; }

# Passes on the compiler's messages. Of Ninja's steps it keeps one changing line, and only on a terminal.
show_build() {
  local line announced="" erase=""
  [[ -t 2 ]] && erase=$'\r\e[K'
  while IFS= read -r line; do
    case $line in
      *"Re-checking globbed directories"* | "ninja: no work to do." | "-- "*) ;;
      \[[0-9]*/[0-9]*\]\ *)
        [[ $announced ]] || say "building in $build"
        announced=yes
        [[ -z $erase ]] || printf '%s%s' "$erase" "${line%% *}"
        ;;
      *) printf '%s%s\n' "$erase" "$line" ;;
    esac
  done
  [[ -z $announced ]] || printf '%s' "$erase"
} >&2

# build_targets [TARGET...] builds the default targets and those named. The lock lets several scripts start at once, as
# in a pipeline.
# shellcheck disable=SC2120 # other scripts pass them
build_targets() {
  local lock=()
  has_program flock >/dev/null && lock=(flock "$build")
  "${lock[@]}" cmake --build "$build" --target all "$@" 2>&1 </dev/null | show_build
  return "${PIPESTATUS[0]}"
}

# The names that the module and the libraries must export, sorted.
api_functions() {
  cat "$root"/engine/include/moontensor/{moontensor,lua}.h "$root/lua_bindings/binding.h" |
    sed -nE 's/^MT_EXPORT [^(]*[ *]([a-z_]+)\(.*/\1/p' | sort
}
