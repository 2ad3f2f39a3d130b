model:
  preset: albert-base
  embedding_size: 4
  hidden_size: 8
  intermediate_size: 12
  num_hidden_layers: 2
  num_attention_heads: 2
  max_position_embeddings: 32
  hidden_dropout_prob: 0.1
data: {path: data}
phases:
  - {steps: 8, length: 32, global_batch: 5, learning_rate: 0.02, warmup_steps: 2}
evaluation: {every_steps: 4}
checkpoint: {every_steps: 4}
device: cpu
precision: fp32
threads: 1
