# shellcheck shell=bash disable=SC2154 # scripts/package sets root, stage, archive and work
# The archive for Linux, for scripts/package.
#
# The outside libraries are bundled as the shared libraries that they are. Linked in, OpenBLAS would be there four times,
# and would start its threads with every script.

bundle=lib/moontensor/bundled
of_c_library='(ld-linux-x86-64|lib(c|m|dl|pthread|rt))\.so\.[0-9]+'

# bundle_library FILE copies a library under the name by which it is loaded, and those that it needs in their turn.
bundle_library() {
  local file name needed package
  file=$(realpath "$1")
  name=$(patchelf --print-soname "$file")
  [[ ! $name =~ ^$of_c_library$ && ! -e $stage/$bundle/$name ]] || return 0
  install -D -m 644 "$file" "$stage/$bundle/$name"
  # shellcheck disable=SC2016 # for the loader
  patchelf --force-rpath --set-rpath '$ORIGIN' "$stage/$bundle/$name"
  # dpkg knows some of /usr/lib as /lib.
  package=$(dpkg-query -S "*${file#/usr}")
  bundled_packages+=("${package%%:*}")
  for needed in $(ldd "$file" | awk '$2 == "=>" { print $3 }'); do bundle_library "$needed"; done
}

# The files that the loader maps, ours and the bundled.
shared_objects() { find "$1/bin" "$1/lib" -type f \( -path '*/bin/*' -o -name '*.so' -o -name '*.so.*' \); }

stage_linux() {
  local file library glibc bundled_packages=()
  local libraries=(OPENBLAS SLEEF LIBZIP JANSSON LIBPNG TURBOJPEG SNDFILE UTF8PROC PCRE2 LIBEDIT) options=()
  install_missing "${build_needs[@]}" "libluajit-5.1-dev library luajit" "luajit program luajit" "patchelf program patchelf"
  build=$root/build-package
  # No option of an earlier run may reach a release. Naming a library makes its absence an error.
  rm -f "$build/CMakeCache.txt"
  for library in "${libraries[@]}"; do options+=("-DMOONTENSOR_$library=ON"); done
  configure "${options[@]}" -DCMAKE_BUILD_TYPE=Release -DMOONTENSOR_WERROR=ON -DMOONTENSOR_{CUDA,TESTS}=OFF \
    -DMOONTENSOR_OTHER_LUAS=luajit -DCMAKE_INSTALL_LIBDIR=lib
  build_targets moontensor_module_luajit
  cmake --install "$build" --prefix "$stage" >/dev/null
  install -D -m 644 "$build/lua/luajit/moontensor.so" "$stage/lib/lua/5.1/moontensor.so"

  # Unlike the newer RUNPATH, an RPATH comes before LD_LIBRARY_PATH.
  for file in $(cd "$stage" && shared_objects .); do
    strip --strip-unneeded "$stage/$file"
    patchelf --force-rpath --set-rpath "\$ORIGIN/$(realpath -m --relative-to="$stage/${file%/*}" "$stage/$bundle")" "$stage/$file"
  done
  for library in "${libraries[@]}" LAPACKE; do
    file=$(cached "MOONTENSOR_${library}_LIBRARY")
    bundle_library "$file"
    # A host of the static library links SLEEF itself, and finds the other libraries by the same path.
    if [[ $library == SLEEF ]]; then link_hosts_with_bundled "$file"; fi
  done

  glibc=$(shared_objects "$stage" | xargs -d '\n' objdump -p | grep -oP 'GLIBC_\K[0-9.]+' | sort -V | tail -n 1)
  say "the archive for Linux needs glibc $glibc"
  add_documents "It needs Linux on x86-64 with glibc $glibc or later, and nothing else."
  add_licences liblua5.4-dev "${bundled_packages[@]}"
}

# link_hosts_with_bundled FILE puts the bundled library in that one's place, for pkg-config and for CMake.
link_hosts_with_bundled() {
  local name stem folder="\${libdir}/../$bundle"
  name=$(patchelf --print-soname "$1")
  stem=${name%%.*}
  sed -i "s|-L${1%/*} -l${stem#lib}|-L$folder -l:$name -Wl,-rpath,$folder|" "$stage/lib/pkgconfig/moontensor.pc"
  sed -i "s|$1|\${_IMPORT_PREFIX}/$bundle/$name|" "$stage"/lib/cmake/moontensor/*.cmake
}

# Unpacks the archive in another folder. This machine has all the libraries, so it is not enough that things work: none of
# the machine's may be used.
# shellcheck disable=SC2046 # pkg-config gives lists of words
check_linux_archive() (
  local elsewhere prefix file needs hosts=$root/spec/install
  elsewhere=$(realpath "$(mktemp -d)")
  # shellcheck disable=SC2064 # the variable is gone by then
  trap "rm -rf $(printf %q "$elsewhere")" EXIT
  cd "$elsewhere" || return
  tar -xf "$archive"
  prefix=$elsewhere/${stage##*/}
  unset LD_LIBRARY_PATH LUA_{PATH,CPATH,INIT}{,_5_4}

  for file in $(shared_objects "${stage##*/}"); do
    needs=$(ldd "$elsewhere/$file")
    if grep -F '=>' <<<"$needs" | grep -vF "=> $prefix/" | grep -vE "^\s$of_c_library "; then fail "$file needs those"; fi
  done

  local -x MOONTENSOR_ARCHIVE=$prefix PKG_CONFIG_PATH=$prefix/lib/pkgconfig
  "$prefix/bin/moontensor" "$hosts/archive.lua"
  LUA_CPATH="$prefix/lib/lua/5.4/?.so" lua5.4 "$hosts/archive.lua"
  LUA_CPATH="$prefix/lib/lua/5.1/?.so" luajit "$hosts/archive.lua"

  cmake -S "$hosts" -B hosts -G Ninja "-DCMAKE_PREFIX_PATH=$prefix" >/dev/null
  cmake --build hosts >/dev/null
  cc "$hosts/with_lua.c" -o hosts/by_pkg_config $(pkg-config --cflags --libs lua5.4) \
    $(pkg-config --cflags --libs --static moontensor | sed 's/-lmoontensor/-l:libmoontensor.a/') -llua5.4
  for file in host_shared host_static by_pkg_config; do "hosts/$file" "$hosts/archive.lua"; done
)
