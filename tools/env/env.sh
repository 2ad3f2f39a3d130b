# shellcheck shell=bash
# Finds or installs the pinned conda-forge environments. Sourced by the other scripts.
#
#   DROVER_CACHE   where environments and build outputs live (default ~/.cache/drover)
#   DROVER_DEVICE  cpu or cuda (default: cuda if this machine has an NVIDIA GPU)

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
cache=$(realpath -m "${DROVER_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/drover}")

# die EXIT_CODE MESSAGE
die() {
  printf 'drover: %s\n' "$2" >&2
  exit "$1"
}

device=${DROVER_DEVICE:-auto}
case $device in
  cpu | cuda) ;;
  auto) if compgen -G '/dev/nvidia[0-9]*' >/dev/null; then device=cuda; else device=cpu; fi ;;
  *) die 2 "DROVER_DEVICE is '$device'. Set it to cpu or cuda, or unset it." ;;
esac

# Prints the path of a conda-compatible installer, fetching micromamba if there is none.
installer() {
  local name fetched=$cache/bin/micromamba
  local url=https://github.com/mamba-org/micromamba-releases/releases/latest/download/micromamba-linux-64
  for name in micromamba mamba conda; do
    type -P "$name" && return
  done
  if [[ ! -x $fetched ]]; then
    echo "drover: no micromamba, mamba or conda on PATH; fetching micromamba" >&2
    mkdir -p "$cache/bin"
    curl -fsSL --connect-timeout 20 --max-time 600 -o "$fetched.part" "$url" ||
      die 1 "could not fetch micromamba. On a machine with internet access, download
  $url
then save it here as $fetched, run 'chmod +x' on it, and try again."
    chmod +x "$fetched.part"
    mv "$fetched.part" "$fetched"
  fi
  echo "$fetched"
}

# environment NAME: prints the prefix of the cpu, cuda, python or lint environment, installing it
# first if need be. The prefix is named for its pins, so clones share it and never see a stale one.
environment() {
  local name=$1 files=("$root/tools/env/$1.txt") specs prefix
  [[ $name == cpu || $name == cuda ]] && files+=("$root/tools/env/build.txt")
  mapfile -t specs < <(grep -hv '^#' "${files[@]}")
  prefix=$cache/env/$name-$(printf '%s\n' "${specs[@]}" | sha256sum | cut -c1-12)
  if [[ ! -e $prefix/.complete ]]; then
    [[ $(uname -sm) == "Linux x86_64" ]] || die 1 "Drover needs Linux on x86-64, not $(uname -sm)."
    mkdir -p "$cache/env" || die 2 "cannot write to $cache. Set DROVER_CACHE to a writable folder."
    (
      flock 9 || true # Some network file systems have no locks.
      [[ -e $prefix/.complete ]] || install_environment "$prefix" "${specs[@]}"
    ) 9>"$prefix.lock" || exit
  fi
  echo "$prefix"
}

# install_environment PREFIX SPEC...
install_environment() {
  local prefix=$1 tool
  tool=$(installer) || exit
  echo "drover: installing $prefix (once; the log is beside it)" >&2
  rm -rf "$prefix"
  # The override lets a login node without a GPU install the CUDA packages.
  if ! CONDA_OVERRIDE_CUDA=13.0 CONDA_PKGS_DIRS=${CONDA_PKGS_DIRS:-$cache/packages} \
    "$tool" create --yes --prefix "$prefix" --override-channels --channel conda-forge "${@:2}" \
    >"$prefix.log" 2>&1 </dev/null; then
    tail -n 20 "$prefix.log" >&2
    die 1 "installing failed; see $prefix.log. If the disk is full, set DROVER_CACHE."
  fi
  touch "$prefix/.complete"
}
