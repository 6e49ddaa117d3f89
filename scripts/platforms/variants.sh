# shellcheck shell=bash disable=SC2154 # setup.sh sets root and build
# What the scripts share that build with other libraries than the default. Source scripts/setup.sh first.

# shellcheck disable=SC2034 # for the scripts that source this one
variant_needs=("build-essential program cc" "cmake program cmake" "ninja-build program ninja" "ccache program ccache"
  "lua5.4 program lua5.4" "liblua5.4-dev package" "lua-busted program busted")

# Sets `full` from the script's arguments.
read_arguments() {
  full=""
  case ${1:-} in
    "") ;;
    --full) full=yes ;;
    *) say "usage: $0 [--full]" && exit 2 ;;
  esac
}

# configure_variant NAME [CMake options] makes build-NAME, or build-NAME-full, the build. Only a full run is long enough
# to repay optimisation.
configure_variant() {
  local optimisation=-O0
  if [[ $full ]]; then optimisation=-O2; fi
  build=$root/build-$1${full:+-full}
  echo "== $1"
  shift
  configure -DCMAKE_BUILD_TYPE=None "-DCMAKE_C_FLAGS=$optimisation" -DCMAKE_C_COMPILER_LAUNCHER=ccache \
    -DMOONTENSOR_WERROR=ON -DMOONTENSOR_CUDA=OFF "-DMOONTENSOR_TESTS=${full:-no}" "$(one_instruction_set)" "$@"
}

build_variant() {
  configure_variant "$@"
  build_targets
}

# run_specs [busted's arguments], by the command in `lua`.
lua=(lua5.4)
run_specs() { (cd "$root" && MOONTENSOR_BUILD=$build "${lua[@]}" "$(command -v busted)" "$@" </dev/null); }

# What the build's interpreter prints for a line of Lua.
evaluate() { "$build/moontensor" -e "$1"; }

# The files that the interpreter has mapped once it has decomposed a large matrix.
mapped_files() { evaluate 'mt.linalg.svd(mt.eye(50)); print(io.open("/proc/self/maps"):read "a")' | grep -o '/.*' | sort -u; }
