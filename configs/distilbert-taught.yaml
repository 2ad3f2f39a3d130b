# DistilBERT as it is widely taught, which is not how it was published: a high temperature, equal
# weights, every other layer, and the teacher's losses at masked positions only.
# Prepare the text with --tokenizer google-bert/bert-base-uncased.
model: {preset: distilbert}
data: {path: data/wiki}
objective: {masking: token}
distill:
  teacher: google-bert/bert-base-uncased
  temperature: 8
  kl_weight: 0.5
  mlm_weight: 0.5
  cosine_weight: 0.5
  positions: masked
  layers: [0, 2, 4, 6, 8, 10]
optimizer: {name: adamw, beta2: 0.98, weight_decay: 0, max_grad_norm: 5}
schedule: {style: continuous}
phases:
  - {steps: 24000, length: 512, global_batch: 1000, learning_rate: 0.0005, warmup_steps: 1200}
