# ModernBERT base with the settings that reached a held-out loss soonest: Muon, masks on 40% of the
# tokens, a rate that stays at its peak, and short sequences and about half the layers first.
# They were measured on 4 layers of 128 (docs/fast-recipes.md). At this size, the rate, the batches
# and the 38 billion tokens are estimates that nobody has trained with.
#   drover train modernbert-base-fast --run-dir runs/modernbert-base-fast data.path=DATA
model: {preset: modernbert-base, initializer: fan_in, output_bias: unigram}
data: {path: data/wiki}
objective: {masking: token, mask_probability: 0.15}
optimizer: {name: muon, beta2: 0.98, weight_decay: 0.1}
schedule: {style: wsd, learning_rate: 0.0006, warmup_steps: 1800, decay_steps: 28800}
phases:
  # Twelve layers, because every third is global and a copy should be of its own kind.
  - {steps: 6000, length: 32, global_batch: 16384, mask_probability: 0.4, num_hidden_layers: 12}
  - {steps: 42000, length: 128, global_batch: 4096, mask_probability: 0.4, num_hidden_layers: 12}
  - {steps: 16000, length: 1024, global_batch: 512, mask_probability: 0.4}
  - {steps: 8000, length: 8192, global_batch: 64, mask_probability: 0.4}
evaluation: {length: 128}
