# Continued pretraining of a released model on your own domain. The low learning rate
# limits how much the model forgets.
# Prepare the text with --tokenizer set to the same model.
# Aim for a few epochs; `drover plan` counts them.
model: {from: google-bert/bert-base-uncased}
data: {path: data/mine}
objective: {pair_task: none, masking: whole_word}
optimizer: {name: adamw, beta2: 0.98}
schedule: {style: continuous}
phases:
  - {steps: 10000, length: 512, global_batch: 256, learning_rate: 0.00005, warmup_steps: 600}
