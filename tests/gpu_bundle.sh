#!/usr/bin/env bash
# Makes the GPU bundle, unpacks it elsewhere, and runs it against a PyTorch wheel as far as it goes
# without a GPU.
set -euo pipefail
# shellcheck source=tools/env/env.sh
source "$(dirname "$0")/../tools/env/env.sh"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

archive=$("$root/tools/gpu-bundle" "$scratch/bundle.tar.xz")
[[ $(stat -c %s "$archive") -lt 56000000 ]] || die 1 "the bundle is over 56 MB"
mkdir "$scratch/else where"
tar -xf "$archive" -C "$scratch/else where"
cd "$scratch/else where/drover-gpu"
DROVER_PYTHON=$(wheel_environment)/bin/python
export DROVER_PYTHON CUDA_VISIBLE_DEVICES=
unset DROVER_DEVICE # Its commands must choose the GPU by themselves.

# Where this user may, the environments that it was built in are hidden from it.
hide=()
if unshare --mount true 2>/dev/null; then
  # shellcheck disable=SC2016
  hide=(unshare --mount bash -c 'for f in "$0"/{build,mpi,nvcc1?,torch}-*/; do mount -t tmpfs none "$f"; done; exec "$@"' "$cache/env")
fi
"${hide[@]}" "$root/tests/cuda_build.sh" ./drover
"${hide[@]}" ./gpu-tests >output 2>&1 && die 1 "the GPU tests passed without a GPU"
grep -E 'SKIPPED \] [0-9]+ tests' output
grep 'No test ran' output
"${hide[@]}" ./bench --steps 1 --pairs 1 2>errors && die 1 "the benchmark ran without a GPU"
grep "no visible GPU" errors
DROVER_PYTHON=false ./drover --help 2>errors && die 1 "it ran without PyTorch"
grep "Set DROVER_PYTHON" errors
[[ -s licences/perl/Artistic ]] || die 1 "the bundle has the Perl manual without its licence"

code=0
"${hide[@]}" ./check 2>errors || code=$?
[[ $code -eq 2 ]] || die 1 "without a GPU, the check exited with $code instead of 2"
grep "no usable GPU.*--device cpu" errors
if ! "${hide[@]}" ./check --device cpu --out "the report"; then
  cat "the report/report.md" >&2
  die 1 "the check failed on the CPU"
fi
grep -F "Passed: doctor, tests, pretrain, distill, speed, trace." "the report/report.md"
