#!/usr/bin/env bash
# Checks the CUDA build's worker, $2, under the `drover` $1 and without a GPU: it links NCCL, refuses
# a GPU that is not there, and trains on the CPU when asked to.
set -euo pipefail
bin=$(mktemp -d)
trap 'rm -rf "$bin"' EXIT
cp "$1" "$2" "$bin"
cd "$bin"
export CUDA_VISIBLE_DEVICES=

# refused MESSAGE ARGUMENTS...
refused() {
  local code=0
  "$bin/drover" "${@:2}" 2>errors || code=$?
  [[ $code -eq 2 ]] && grep "$1" errors && return
  echo "expected exit code 2 and '$1', but got $code and: $(<errors)" >&2
  return 1
}

ldd "$bin/drover-worker" >libraries
grep libnccl libraries
grep libtorch_cuda libraries

printf '%s\n' '[PAD]' '[UNK]' '[CLS]' '[SEP]' '[MASK]' sheep graze >vocab.txt
printf 'sheep graze sheep graze\n\ngraze sheep\n' >text.txt
cat >job.yaml <<'END'
model: {preset: albert-base, hidden_size: 24, intermediate_size: 24, num_hidden_layers: 1}
data: {path: data}
phases: [{steps: 2, length: 8, global_batch: 2, learning_rate: 0.01}]
END
"$bin/drover" prepare text.txt --tokenizer vocab.txt --out data
refused "no visible GPU" train job.yaml --run-dir run device=cuda
"$bin/drover" train job.yaml --run-dir run --workers 2 device=cpu
refused "no usable GPU" fill-mask run "sheep [MASK]" --device cuda
