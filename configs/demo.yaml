# What `drover demo` trains: an ALBERT small enough to learn from context in minutes on two cores.
#
# Trained at one ordinary sequence length, so small a model learns word frequencies and then stalls.
# Three settings get it past that plateau: very short sequences first, where attention has few
# positions to choose from; larger initial weights (fan_in); and an output bias that starts from the
# word frequencies (unigram). The optimizer, the schedule and the masks are those of the fast recipes.
model:
  preset: albert-base
  embedding_size: 64
  hidden_size: 128
  intermediate_size: 512
  num_hidden_layers: 2
  num_attention_heads: 4
  max_position_embeddings: 48
  initializer: fan_in
  output_bias: unigram
objective: {pair_task: none, masking: token}
optimizer: {name: muon, beta2: 0.98, weight_decay: 0.1}
schedule: {style: wsd, learning_rate: 0.003, warmup_steps: 50, decay_steps: 900}
phases:
  - {steps: 400, length: 8, global_batch: 256, mask_probability: 0.4}
  - {steps: 400, length: 16, global_batch: 128, mask_probability: 0.4}
  - {steps: 400, length: 32, global_batch: 64, mask_probability: 0.4}
  - {steps: 1100, length: 48, global_batch: 44, mask_probability: 0.4}
evaluation: {every_steps: 500, examples: 1024}
