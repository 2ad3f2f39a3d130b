#!/usr/bin/env bash
# Implements the drover, gpu-tests, bench and check commands of the archive that tools/gpu-bundle
# makes; the name it is called by selects one. It finds this machine's PyTorch through python3, or
# through the interpreter that DROVER_PYTHON names.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
python=${DROVER_PYTHON:-python3}
wanted=$(<"$here/share/torch-version")

refuse() {
  echo "drover: $1. Set DROVER_PYTHON to a Python that has PyTorch $wanted for CUDA 13." >&2
  exit 2
}

find_torch='import importlib.util as u; print(u.find_spec("torch").submodule_search_locations[0])'
torch=$("$python" -c "$find_torch" 2>/dev/null) || refuse "$python has no PyTorch"
if ! grep -q "^__version__ = '$wanted\." "$torch/version.py" || ! grep -q "^cuda.* = '13\." "$torch/version.py"; then
  refuse "$torch is $(grep -E '^(__version__|cuda)' "$torch/version.py" | paste -sd ' ')"
fi

nvidia=$(dirname "$torch")/nvidia
export LD_LIBRARY_PATH=$torch/lib:$nvidia/cu13/lib:$nvidia/nccl/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

# run_module MODULE ARGUMENT...: runs one of the archive's Python packages.
run_module() {
  # torch.compile is slow on the benchmarks' Transformers baseline, so its cache is kept.
  export TORCHINDUCTOR_CACHE_DIR=${TORCHINDUCTOR_CACHE_DIR:-${XDG_CACHE_HOME:-${HOME:-/tmp}/.cache}/drover/inductor}
  # PYTHONSAFEPATH keeps a folder in the working directory from shadowing the package.
  DROVER_PREFIX=$here PYTHONPATH=$here/share/python PYTHONSAFEPATH=1 exec "$python" -m "$@"
}

case ${0##*/} in
  gpu-tests)
    export OPAL_PREFIX=$here PRTE_PREFIX=$here PMIX_PREFIX=$here
    OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,sm exec "$here/libexec/gpu-tests" --gtest_filter='Gpu/*' "$@"
    ;;
  bench)
    export DROVER=$here/libexec/drover DROVER_DEVICE=${DROVER_DEVICE:-cuda}
    run_module benchmarks "$@"
    ;;
  check) run_module gpu_check "$@" ;;
  *) exec "$here/libexec/drover" "$@" ;;
esac
