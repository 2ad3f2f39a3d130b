# shellcheck shell=bash
# Chooses what to build for and against. Sourced by the other scripts. See docs/gpu.md.
#
#   DROVER_DEVICE  cpu or cuda (default: cuda if this machine has an NVIDIA GPU)
#   DROVER_CUDA    13 (default) or 12
#   DROVER_TORCH, DROVER_NCCL, DROVER_MPI   a site's own libraries, in place of the pinned ones
#
# Every variant has the same compiler and other libraries, so most objects are compiled once.

# shellcheck source=tools/env/env.sh
source "$(dirname "${BASH_SOURCE[0]}")/env.sh"

device=${DROVER_DEVICE:-auto}
case $device in
  cpu | cuda) ;;
  auto) if compgen -G '/dev/nvidia[0-9]*' >/dev/null; then device=cuda; else device=cpu; fi ;;
  *) die 2 "DROVER_DEVICE is '$device'. Set it to cpu or cuda, or unset it." ;;
esac
[[ ${DROVER_CUDA:-13} == 1[23] ]] || die 2 "DROVER_CUDA is '$DROVER_CUDA'. Set it to 12 or 13."

# `variant` names the output folder under build/. Each choice of libraries gets its own.
variant=${DROVER_VARIANT:-$device}
if [[ -n ${DROVER_TORCH:-}${DROVER_NCCL:-}${DROVER_MPI:-} ]]; then
  variant+=-$(sha256sum <<<"${DROVER_TORCH:-}:${DROVER_NCCL:-}:${DROVER_MPI:-}" | cut -c1-8)
fi
[[ $device == cuda && ${DROVER_CUDA:-} == 12 ]] && variant+=-12

# site_folder VARIABLE FILE WHAT: prints the folder that VARIABLE names. If FILE is not in that
# folder, it exits with a message that says to set VARIABLE to WHAT.
site_folder() {
  [[ -e ${!1}/$2 ]] || die 2 "$1 is '${!1}', which has no $2. Set it to $3."
  realpath "${!1}"
}

check_torch() {
  local version
  version=$(sed -nE 's/^#define TORCH_VERSION_(MAJOR|MINOR) //p' \
    "$torch"/include/torch/{headeronly,csrc/api/include/torch}/version.h 2>/dev/null || true)
  version=${version/$'\n'/.}
  [[ $version =~ ^2\.[1-9][0-9]$ ]] ||
    die 2 "$torch is PyTorch ${version:-without headers}, and Drover needs 2.10 or a later 2.x."
  [[ $device == cpu ]] && return
  cuda=$(grep -aosm1 'libcudart\.so\.1[23]' "$torch/lib/libc10_cuda.so" | sed -n '1s/.*\.//p' || true)
  [[ -n $cuda ]] ||
    die 2 "$torch is not built for CUDA 12 or 13. Choose another, or set DROVER_DEVICE=cpu."
}

# Sets clang_flags to those with which Clang's tools parse the sources as the pinned GCC does.
# shellcheck disable=SC2034
set_clang_flags() {
  local prefix gcc
  prefix=$(environment build) || exit
  gcc=("$prefix"/lib/gcc/x86_64-conda-linux-gnu/*/)
  clang_flags=(-std=c++20 -DNDEBUG -fopenmp -isystem "$prefix/include" -idirafter "${gcc[0]}include"
    --gcc-install-dir="${gcc[0]}" --sysroot="$prefix/x86_64-conda-linux-gnu/sysroot")
}

# Sets torch, mpi, and for a GPU nccl and nvcc, installing the pinned ones that are needed.
# shellcheck disable=SC2034
locate_libraries() {
  local cuda=${DROVER_CUDA:-13} folder
  nccl='' nvcc=''
  if [[ -n ${DROVER_TORCH:-} ]]; then
    torch=$(site_folder DROVER_TORCH lib/libtorch_cpu.so "a LibTorch, or Python's torch folder") || exit
    check_torch
  elif [[ $device == cuda ]]; then
    torch=$(environment "torch-cuda$cuda") || exit
  else
    torch=$(environment torch-cpu) || exit
  fi
  if [[ -n ${DROVER_MPI:-} ]]; then
    mpi=$(site_folder DROVER_MPI bin/ompi_info "the prefix of Open MPI 4 or 5") || exit
  else
    mpi=$(environment mpi) || exit
  fi
  [[ $device == cpu ]] && return

  nvcc=$(environment "nvcc$cuda") || exit
  if [[ -n ${DROVER_NCCL:-} ]]; then
    nccl=$(site_folder DROVER_NCCL include/nccl.h "NCCL's prefix") || exit
    return
  fi
  for folder in "$torch" "$torch/../nvidia/nccl"; do
    [[ -e $folder/include/nccl.h ]] && nccl=$(realpath "$folder") && return
  done
  die 2 "$torch comes without NCCL's header. Set DROVER_NCCL to the NCCL that it uses."
}
