format_version: 1
model:
  preset: albert-base
  family: albert
  vocab_size: 100
  embedding_size: 4
  hidden_size: 8
  intermediate_size: 12
  num_hidden_layers: 2
  num_attention_heads: 2
  num_hidden_groups: 1
  inner_group_num: 1
  sharing: all
  max_position_embeddings: 32
  type_vocab_size: 2
  hidden_act: gelu_new
  hidden_dropout_prob: 0.1
  attention_probs_dropout_prob: 0
  layer_norm_eps: 1.0e-12
  initializer: normal
  initializer_range: 0.02
  output_bias: zero
  pair_head: true
  head: masked_lm
data:
  path: /mnt/data
  snap_to_sentences: true
  skipped:
    - length: 32
      begin: 20
      end: 30
objective:
  pair_task: sop
  masking: ngram
  mask_probability: 0.15
  max_ngram: 3
  mask_smoothing: 0
optimizer:
  name: lamb
  bias_correction: true
  beta1: 0.9
  beta2: 0.999
  epsilon: 1.0e-06
  weight_decay: 0.01
  max_grad_norm: 1
  max_skipped_steps: 10
schedule:
  style: google
  decay_power: 1
phases:
  - steps: 8
    length: 32
    global_batch: 5
    learning_rate: 0.01
    warmup_steps: 2
    max_predictions: auto
    restart_bias_correction: false
evaluation:
  every_steps: 4
  examples: 1024
checkpoint:
  every_steps: 4
  every_minutes: auto
  keep: 3
  keep_older: true
  max_writers: 64
recovery:
  max_attempts: 5
  max_rollbacks: 1
  spike_ratio: 1.2
  spike_steps: 20
  rebalance: false
timeouts:
  start_seconds: 600
  silence_seconds: 60
  collective_seconds: 3600
  stall_seconds: 600
  storage_seconds: 1800
device: cpu
precision: fp32
kernels: fast
micro_batch: auto
threads: 1
recompute: false
overlap: true
reproducible: false
seed: 1
