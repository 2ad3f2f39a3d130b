# ALBERT xlarge as published, with version 2's activation and no dropout.
#   drover train albert-xlarge --run-dir runs/albert-xlarge data.path=DATA
model: {preset: albert-xlarge}
data: {path: data/wiki}
objective: {pair_task: sop, masking: ngram}
optimizer: {name: lamb, bias_correction: false}
schedule: {style: google, decay_power: 1}
phases:
  - {steps: 125000, length: 512, global_batch: 4096, learning_rate: 0.00176, warmup_steps: 3125}
