# shellcheck shell=bash
# Finds or installs the pinned conda-forge environments. Sourced by the other scripts.
#
#   DROVER_CACHE   where environments and build outputs live (default ~/.cache/drover)

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
cache=$(realpath -m "${DROVER_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/drover}")
# shellcheck source=tools/env/site_network.sh
source "$root/tools/env/site_network.sh"

# This version of micromamba is fetched if the machine has no conda-compatible installer.
micromamba_version=2.3.3-0
micromamba_sha256=9496f94a8b78c536573c93d946ec9bba74bd9ff79ee55aaa4b546e30db8f511b

# die EXIT_CODE MESSAGE: prints the message to standard error and exits.
die() {
  printf 'drover: %s\n' "$2" >&2
  exit "$1"
}

# Conda's compilers and Bazel's linker flags cannot quote a path, so the cache's path must have no
# spaces or other special characters.
if [[ $cache == *[!A-Za-z0-9_./+@-]* ]]; then
  [[ -z ${DROVER_CACHE:-} ]] ||
    die 2 "the compilers cannot run from '$cache'. Set DROVER_CACHE to a path of letters, digits and _.+@-"
  cache=/var/tmp/drover-$EUID
  if mkdir -m 700 "$cache" 2>/dev/null; then
    echo "drover: the compilers cannot run from your home's path, so they go to $cache. DROVER_CACHE moves them." >&2
  fi
  [[ -O $cache && ! -L $cache ]] || die 2 "$cache is not yours. Set DROVER_CACHE to a folder that is."
fi

# Prints the path of a conda-compatible installer, fetching micromamba if there is none.
installer() {
  local name fetched=$cache/bin/micromamba-$micromamba_version
  local url=https://github.com/mamba-org/micromamba-releases/releases/download/$micromamba_version/micromamba-linux-64
  for name in micromamba mamba conda; do
    type -P "$name" && return
  done
  if [[ ! -e $fetched ]]; then
    echo "drover: no micromamba, mamba or conda on PATH; fetching micromamba" >&2
    mkdir -p "$cache/bin"
    curl -fsSL --connect-timeout 20 --max-time 600 -o "$fetched.part" "$url" ||
      die 1 "could not fetch micromamba. On a machine with internet access, download
  $url
then save it here as $fetched, and try again."
    mv "$fetched.part" "$fetched"
  fi
  [[ $(sha256sum <"$fetched") == "$micromamba_sha256 "* ]] ||
    die 1 "$fetched is not micromamba $micromamba_version: its SHA-256 should be $micromamba_sha256. Delete it and try again."
  chmod +x "$fetched"
  echo "$fetched"
}

# environment NAME: prints the prefix of the environment that NAME.txt pins, installing it first if
# needed. The prefix's name has a hash of the pins, so clones share it and it is never stale.
environment() {
  local name=$1 specs prefix edits=()
  mapfile -t specs < <(grep -v '^#' "$root/tools/env/$name.txt")
  # leave_network_to_site edits these environments, so its files count as pins too.
  if [[ $name == mpi || $name == torch-cuda* ]]; then
    edits=("$root"/tools/env/{site_network.sh,no_fabric.c,no_fabric.map})
  fi
  prefix=$cache/env/$name-$(printf '%s\n' "${specs[@]}" | cat - "${edits[@]}" | sha256sum | cut -c1-12)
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

# install_environment PREFIX SPEC...: installs the packages, and marks the prefix as complete. A SPEC
# of the form pip:NAME==VERSION comes from PyPI, and the other SPECs must supply its dependencies.
install_environment() {
  local prefix=$1 tool spec packages=() wheels=()
  tool=$(installer) || exit
  for spec in "${@:2}"; do
    if [[ $spec == pip:* ]]; then wheels+=("${spec#pip:}"); else packages+=("$spec"); fi
  done
  echo "drover: installing $prefix (once; the log is beside it)" >&2
  rm -rf "$prefix"
  # Two installers that unpack one package into the shared cache spoil it, so they take turns.
  # The override lets a login node without a GPU install the CUDA packages.
  if ! (
    flock 8 || true
    CONDA_OVERRIDE_CUDA=13.0 CONDA_PKGS_DIRS=${CONDA_PKGS_DIRS:-$cache/packages} \
      "$tool" create --yes --prefix "$prefix" --override-channels --channel conda-forge "${packages[@]}"
  ) 8>"$cache/packages.lock" >"$prefix.log" 2>&1 </dev/null; then
    tail -n 20 "$prefix.log" >&2
    die 1 "installing failed; see $prefix.log. If the disk is full, set DROVER_CACHE."
  fi
  if [[ ${#wheels[@]} -gt 0 ]]; then
    "$prefix/bin/python" -m pip install --no-cache-dir --no-deps "${wheels[@]}" \
      >>"$prefix.log" 2>&1 </dev/null || die 1 "installing from PyPI failed; see $prefix.log."
  fi
  if [[ -e $prefix/lib/libibverbs.so.1 ]]; then
    leave_network_to_site "$prefix" || die 1 "could not take the network libraries out of $prefix."
  fi
  touch "$prefix/.complete"
}

# Prints the prefix of a Python environment with the wheels of wheels.txt, installing it if need be.
wheel_environment() {
  local python prefix
  python=$(environment python)/bin/python
  prefix=$cache/env/wheels-$(cat "$root/tools/env/wheels.txt" - <<<"$python" | sha256sum | cut -c1-12)
  (
    flock 9 || true
    [[ -e $prefix/.complete ]] && exit
    echo "drover: installing $prefix (once; the log is beside it)" >&2
    {
      "$python" -m venv --clear "$prefix" &&
        "$prefix/bin/pip" install --no-cache-dir --no-compile -r "$root/tools/env/wheels.txt"
    } >"$prefix.log" 2>&1 </dev/null || die 1 "installing failed; see $prefix.log."
    touch "$prefix/.complete"
  ) 9>"$prefix.lock" || exit
  echo "$prefix"
}
