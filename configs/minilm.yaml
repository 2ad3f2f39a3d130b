# Distils BERT-base into 6 layers of 384 with MiniLM v2's relation loss. The paper uses that loss
# alone, from random weights. This recipe starts from parts of the teacher, and also trains the
# masked-LM head at the masked tokens.
# Prepare the text with --tokenizer google-bert/bert-base-uncased.
model: {preset: minilm}
data: {path: data/wiki}
objective: {pair_task: none, masking: token}
distill:
  teacher: google-bert/bert-base-uncased
  relation_weight: 10
  kl_weight: 5
  mlm_weight: 2
  cosine_weight: 0
  positions: masked
optimizer: {name: adamw}
schedule: {style: continuous}
phases:
  - {steps: 400000, length: 512, global_batch: 256, learning_rate: 0.0006, warmup_steps: 4000}
