# shellcheck shell=bash
# Debian's source packages, for what must be compiled for another system or another Lua. Source scripts/setup.sh first.

# Downloads source packages into the current directory. A private list of sources leaves the system's apt as it is.
download_sources() {
  local list state=$PWD/apt
  local apt=(apt-get -qq -o Dir::Etc::SourceList=/dev/null -o "Dir::Etc::SourceParts=$state/sources"
    -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state" -o "APT::Sandbox::User=$(id -un)")
  mkdir -p "$state"/{sources,lists/partial}
  for list in /etc/apt/sources.list /etc/apt/sources.list.d/*; do
    if grep -qsE '/(debian|ubuntu)\b' "$list"; then
      sed -E 's/^(Types: *)?deb\b(-src)?/\1deb-src/' "$list" >"$state/sources/$(basename "$list")"
    fi
  done
  "${apt[@]}" update && "${apt[@]}" source --download-only "$@"
} >&2 </dev/null

# shellcheck disable=SC2154 # setup.sh sets root
sources=$root/build-tools/sources

# get_sources PACKAGE...: makes $sources/PACKAGE, such as $sources/lua5.4 or $sources/luajit, which holds the authors'
# own files without Debian's patches. Each appears whole or not at all. They are shared, so do not build in them.
get_sources() (
  local package missing=() work unpacked
  for package in "$@"; do
    [[ -d $sources/$package ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0

  say "getting Debian's sources of: ${missing[*]}"
  mkdir -p "$sources" && work=$(mktemp -d "$sources/download.XXXXXX") || return
  # shellcheck disable=SC2064 # the variable is gone by then
  trap "rm -rf $(printf %q "$work")" EXIT
  cd "$work" && download_sources "${missing[@]}" || return
  for package in "${missing[@]}"; do
    mkdir "$package" && tar -xf "$package"_*.orig.tar.?z -C "$package" --no-same-owner || return
    # Most archives hold one folder, but LuaJIT's does not.
    unpacked=("$package"/*)
    ((${#unpacked[@]} == 1)) || unpacked=("$package")
    # Another script may have got there first.
    mv -T "${unpacked[0]}" "$sources/$package" 2>/dev/null || [[ -d $sources/$package ]] || return
  done
)

# prepare_lua FOLDER gets the sources of Lua 5.4, and copies its public headers into the folder. It sets `lua_library`
# to the library's C files, and `lua_program` to that of the interpreter.
prepare_lua() {
  local file source=$sources/lua5.4/src
  get_sources lua5.4
  mkdir -p "$1"
  cp "$source"/{lua,luaconf,lualib,lauxlib}.h "$1"
  lua_library=() lua_program=$source/lua.c
  for file in "$source"/*.c; do
    [[ $file == "$lua_program" || $file == */luac.c ]] || lua_library+=("$file")
  done
}
