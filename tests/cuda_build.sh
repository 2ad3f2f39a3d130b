#!/usr/bin/env bash
# Checks a CUDA build's `drover`, $1, as far as it goes without a GPU: it loads NCCL, refuses a GPU
# that is not there, and trains on the CPU when asked to.
set -euo pipefail
drover=$(realpath -s "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export CUDA_VISIBLE_DEVICES=

# fails CODE MESSAGE ARGUMENTS...
fails() {
  local code=0
  "$drover" "${@:3}" >output 2>&1 || code=$?
  [[ $code -eq $1 ]] && grep "$2" output && return
  echo "expected exit code $1 and '$2', but got $code and: $(<output)" >&2
  return 1
}

printf '%s\n' '[PAD]' '[UNK]' '[CLS]' '[SEP]' '[MASK]' sheep graze >vocab.txt
printf 'sheep graze sheep graze\n\ngraze sheep\n' >text.txt
cat >job.yaml <<'END'
model: {preset: albert-base, hidden_size: 24, intermediate_size: 24, num_hidden_layers: 1}
data: {path: data}
phases: [{steps: 2, length: 8, global_batch: 2, learning_rate: 0.01}]
trace: {steps: [2]}
END
"$drover" prepare text.txt --tokenizer vocab.txt --out data
fails 2 "no visible GPU" train job.yaml --run-dir run device=cuda
"$drover" train job.yaml --run-dir run --workers 2 device=cpu
grep -q '"backward"' run/logs/trace-2.json
fails 2 "no usable GPU" fill-mask run "sheep [MASK]" --device cuda
fails 1 "problem: rank 0 .*no usable GPU" doctor
grep "LibTorch .*, CUDA 1[23]\..*, NCCL 2\." output
"$drover" doctor --device cpu
