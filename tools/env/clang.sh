# shellcheck shell=bash
# Builds with Clang and its sanitizers. Sourced by tools/fuzz and tools/sanitize.

# shellcheck source=tools/env/env.sh
source "$(dirname "${BASH_SOURCE[0]}")/env.sh"
export DROVER_DEVICE=cpu

# Writes a wrapper script for Clang and prints its path. The wrapper uses GCC's standard library,
# which the pinned libraries were built against. It also makes /proc/self/cwd a system include
# folder: a precompiled header names its sources under that path, which Bazel otherwise rejects.
clang_compiler() {
  local prefix clang gcc compiler
  prefix=$(environment build)
  clang=$(environment clang)
  gcc=("$prefix"/lib/gcc/x86_64-conda-linux-gnu/*/)
  compiler=$clang/bin/clang-with-${prefix##*/}
  printf '#!/bin/bash\nexec %s "$@"\n' "$(printf '%q ' "$clang/bin/clang" --no-default-config -w \
    -idirafter /proc/self/cwd -fclang-abi-compat=17 --gcc-install-dir="${gcc[0]}" -B "$prefix/x86_64-conda-linux-gnu/bin" \
    --sysroot="$prefix/x86_64-conda-linux-gnu/sysroot")" >"$compiler"
  chmod +x "$compiler"
  echo "$compiler"
}

# bazel_with_clang CONFIG COMMAND ARGS...: runs a Bazel command with Clang and the named config of
# .bazelrc. The outputs go under build/CONFIG.
bazel_with_clang() {
  local status=0
  DROVER_VARIANT=$1 "$root/tools/bazel" "$2" --config="$1" --repo_env=CC="$(clang_compiler)" "${@:3}" ||
    status=$?
  DROVER_VARIANT=$1 "$root/tools/bazel" shutdown
  return $status
}
