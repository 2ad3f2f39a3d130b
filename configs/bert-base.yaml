# BERT base with NVIDIA's two-phase LAMB recipe. Weights and moments carry into the second phase.
#   drover train bert-base --run-dir runs/bert-base data.path=DATA
model: {preset: bert-base}
data: {path: data/wiki}
objective: {pair_task: nsp, masking: token}
optimizer: {name: lamb, bias_correction: true}
schedule: {style: nvidia, decay_power: 0.5}
phases:
  - steps: 7038
    length: 128
    global_batch: 65536
    learning_rate: 0.006
    warmup_steps: 2001 # 28.43% of the phase's steps
    max_predictions: 20
  - steps: 1563
    length: 512
    global_batch: 32768
    learning_rate: 0.004
    warmup_steps: 200 # 12.8% of the phase's steps
    max_predictions: 80
    restart_bias_correction: true
evaluation: {every_steps: 200}
checkpoint: {every_steps: 200}
