# BERT base with the settings that reached a held-out loss soonest: Muon, masks on 40% of the
# tokens, a rate that stays at its peak, and short sequences and half the layers first.
# They were measured on 4 layers of 128 (docs/fast-recipes.md). At this size, the rate, the batches
# and the 38 billion tokens are estimates that nobody has trained with.
#   drover train bert-base-fast --run-dir runs/bert-base-fast data.path=DATA
model:
  preset: bert-base
  initializer: fan_in
  output_bias: unigram
  hidden_dropout_prob: 0
  attention_probs_dropout_prob: 0
data: {path: data/wiki}
objective: {pair_task: none, masking: token, mask_probability: 0.15}
optimizer: {name: muon, beta2: 0.98, weight_decay: 0.1}
schedule: {style: wsd, learning_rate: 0.0006, warmup_steps: 1800, decay_steps: 28800}
phases:
  - {steps: 6000, length: 32, global_batch: 16384, mask_probability: 0.4, num_hidden_layers: 6}
  - {steps: 42000, length: 128, global_batch: 4096, mask_probability: 0.4, num_hidden_layers: 6}
  - {steps: 16000, length: 128, global_batch: 4096, mask_probability: 0.4}
  - {steps: 8000, length: 512, global_batch: 1024, mask_probability: 0.4}
evaluation: {length: 128}
