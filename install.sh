#!/usr/bin/env bash
# Builds timed-state and installs it under a prefix. `./install.sh --help` says more.
set -euo pipefail

usage() {
  cat <<'TEXT'
usage: ./install.sh --prefix FOLDER [--without-mpi] [--without-fortran] [--debug]

Installs the command with its preload library, `cargo timed-state`, the MPI wrappers, the C library with
its header, the Fortran module, and the files by which pkg-config and CMake find them.

  --prefix FOLDER     where to install, such as ~/.local
  --without-mpi       leave out the MPI wrappers, which need MPI and libclang
  --without-fortran   leave out the compiled Fortran module; its source is still installed
  --debug             build quickly and without optimisation

MPICC names the MPI's compiler wrapper (mpicc), and FC the Fortran compiler (gfortran).
One build of the wrappers serves all versions of Open MPI, and one all MPIs that derive from MPICH.
To add the other, run this again with its MPICC.
TEXT
}

fail() {
  echo "install.sh: error: $*" >&2
  exit 2
}

prefix='' with_mpi=yes with_fortran=yes profile=release profile_folder=release
while [ $# -gt 0 ]; do
  case $1 in
    --prefix=*) prefix=${1#*=} ;;
    --prefix)
      [ $# -gt 1 ] || fail "--prefix needs a folder"
      prefix=$2
      shift
      ;;
    --without-mpi) with_mpi= ;;
    --without-fortran) with_fortran= ;;
    --debug) profile=dev profile_folder=debug ;;
    -h | --help)
      usage
      exit
      ;;
    *) fail "$1 is no option; see ./install.sh --help" ;;
  esac
  shift
done
[ -n "$prefix" ] || fail "say where to install, as in ./install.sh --prefix ~/.local"
# No shell expands the tilde in --prefix=~/.local.
prefix=${prefix/#\~\//$HOME/}

mpicc=${MPICC:-mpicc} fc=${FC:-gfortran}
command -v cargo >/dev/null || fail "cargo is not on the PATH; install Rust from https://rustup.rs"
[ -z "$with_mpi" ] || command -v "$mpicc" >/dev/null ||
  fail "there is no $mpicc; load an MPI, set MPICC, or give --without-mpi"
[ -z "$with_fortran" ] || command -v "$fc" >/dev/null ||
  fail "there is no $fc; set FC, or give --without-fortran"
if [ -n "$with_mpi" ]; then
  header=$(echo '#include <mpi.h>' | "$mpicc" -E -dD -x c -) || fail "$mpicc cannot find mpi.h"
  case $header in
    *'#define MPI_ABI_VERSION '*) abi=standard ;;
    *'#define OPEN_MPI '*) abi=openmpi ;;
    *'#define MPICH_VERSION '*) abi=mpich ;;
    *) abi=other ;;
  esac
fi
if ! mkdir -p "$prefix" || [ ! -w "$prefix" ]; then
  fail "cannot write to $prefix"
fi

prefix=$(cd "$prefix" && pwd)
source=$(cd "$(dirname "$0")" && pwd)
# A folder of its own keeps this MPI's bindings from other builds.
target=$(realpath -m "${CARGO_TARGET_DIR:-$source/target}/for-prefix")
manifest=(--locked --manifest-path "$source/Cargo.toml")
version=$(cargo pkgid "${manifest[@]}" -p timed-state | sed 's/.*[@#]//')

# One build makes all, so that what they share is compiled once.
build() {
  local options=("${manifest[@]}" --profile "$profile" --target-dir "$target")
  local packages=(-p timed-state-cli -p timed-state-capi -p timed-state-preload)
  if [ -n "$with_mpi" ]; then
    packages+=(-p timed-state-mpi)
    # Cargo does not rebuild the bindings when the MPI changes.
    cargo clean --quiet "${options[@]}" -p mpi-sys -p timed-state-mpi
  fi
  MPICC=$mpicc cargo build "${options[@]}" "${packages[@]}"
}

# put MODE FILE PATH_IN_PREFIX. `install` makes a new file, so a job that is running keeps the old one.
put() {
  install -D -m "$1" "$2" "$prefix/$3"
  echo "installed $prefix/$3"
}

# put_template NAME FOLDER_IN_PREFIX
put_template() {
  sed "s/@VERSION@/$version/" "$source/capi/prefix/$1" >"$target/$1"
  put 644 "$target/$1" "$2/$1"
}

install_command_and_c_library() {
  put 755 "$target/$profile_folder/timed-state" bin/timed-state
  put 755 "$target/$profile_folder/cargo-timed-state" bin/cargo-timed-state
  put 755 "$target/$profile_folder/libtimed_state_capi.so" lib/libtimed_state_capi.so
  put 644 "$target/$profile_folder/libtimed_state_capi.a" lib/libtimed_state_capi.a
  put 644 "$source/capi/include/timed_state.h" include/timed_state.h
  put 644 "$source/capi/fortran/timed_state.f90" include/timed_state.f90
  put_template timed-state.pc lib/pkgconfig
  put_template timed-state-config.cmake lib/cmake/timed-state
  put_template timed-state-config-version.cmake lib/cmake/timed-state
}

install_fortran_module() {
  local work=$target/fortran-module
  rm -rf "$work"
  mkdir -p "$work"
  # Compilers agree only on writing the module to the current folder.
  (cd "$work" && "$fc" -O2 -fPIC -c "$source/capi/fortran/timed_state.f90" &&
    ar crs libtimed_state_fortran.a timed_state.o)
  put 644 "$work/libtimed_state_fortran.a" lib/libtimed_state_fortran.a
  for module in "$work"/*.mod; do
    put 644 "$module" "lib/timed-state/fortran/${module##*/}"
  done
  put_template timed-state-fortran.pc lib/pkgconfig
}

install_preload_library() {
  put 755 "$target/$profile_folder/libtimed_state_preload.so" lib/timed-state/libtimed_state_preload.so
  ln -sf timed-state/libtimed_state_preload.so "$prefix/lib/libtimed_state_mpi.so"
  echo "installed $prefix/lib/libtimed_state_mpi.so, a link to that"
}

build
install_command_and_c_library
[ -z "$with_fortran" ] || install_fortran_module
install_preload_library
[ -z "$with_mpi" ] || put 755 "$target/$profile_folder/libtimed_state_mpi.so" "lib/timed-state/$abi/libtimed_state_mpi.so"
echo "== timed-state is installed; its command is $prefix/bin/timed-state"
