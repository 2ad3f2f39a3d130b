# DistilBERT as published: BERT-base into six layers. The student also inherits the transform of
# the masked-LM head, which the published code leaves as an option.
# Prepare the text with --tokenizer google-bert/bert-base-uncased.
model: {preset: distilbert}
data: {path: data/wiki}
objective: {masking: token, mask_smoothing: 0.7}
distill:
  teacher: google-bert/bert-base-uncased
  temperature: 2
  kl_weight: 5
  mlm_weight: 2
  cosine_weight: 1
  positions: all
  layers: [0, 2, 4, 7, 9, 11]
optimizer: {name: adamw, beta2: 0.98, weight_decay: 0, max_grad_norm: 5}
schedule: {style: continuous}
phases:
  # The published run lasts three epochs, of which 5% is warm-up. At this batch size, these steps
  # make three epochs of a 4-billion-token corpus. `drover plan` gives the epochs for your data.
  - {steps: 24000, length: 512, global_batch: 1000, learning_rate: 0.0005, warmup_steps: 1200}
