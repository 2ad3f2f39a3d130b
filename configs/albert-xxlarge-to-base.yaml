# Distils albert-xxlarge into albert-base, with DistilBERT's losses on ALBERT's schedule. No paper
# has this recipe. The student starts from the teacher's embeddings and a part of its layer. For the
# cosine loss, a learned linear layer (the bridge) projects its hidden states to the teacher's width.
# Prepare the text with --tokenizer albert/albert-xxlarge-v2.
model: {preset: albert-base}
data: {path: data/wiki}
objective: {masking: ngram}
distill:
  teacher: albert/albert-xxlarge-v2
  temperature: 2
  kl_weight: 5
  mlm_weight: 2
  cosine_weight: 1
optimizer: {name: lamb, bias_correction: false}
phases:
  - {steps: 125000, length: 512, global_batch: 4096, learning_rate: 0.00176, warmup_steps: 3125}
