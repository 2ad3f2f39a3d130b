# The names that the manual of a release shows, by where they appear. Scripts rely on them, so
# test_released_names.py fails if one is gone and CHANGELOG.md does not list it under "Removed".
# Add a release's new names when it is made. Never delete one.

commands: >-
  demo vocab prepare tokenize inspect plan train dashboard submit status save stop rollback export
  finetune eval fill-mask doctor recipe completion
recipes: >-
  albert-base albert-large albert-xlarge albert-xxlarge-to-base albert-xxlarge bert-base bert-large
  continue demo distilbert-taught distilbert
flags of demo: >-
  --encoding --format --no-quotes --out --separator --skip-bad --text-field
flags of vocab: >-
  --cased --encoding --format --no-quotes --out --sample --separator --size --skip-bad
  --strip-accents --text-field --weights
flags of prepare: >-
  --cased --deduplicate --encoding --format --heldout --heldout-fraction --json --keep-accents
  --max-unknown --no-quotes --out --part --parts --save-seconds --separator --shard-tokens
  --skip-bad --strip-accents --text-field --threads --tokenizer --uncased
flags of tokenize: >-
  --cased --keep-accents --pieces --strip-accents --tokenizer --uncased
flags of inspect: >-
  --examples --json --length --masking --pair-task --step
flags of plan: >-
  --efficiency --gpu --gpus-per-node --interconnect --json --no-trial --workers
flags of train: >-
  --launcher --run-dir --save-margin --unattended --workers --workers-per-node
flags of dashboard: >-
  --listen
flags of submit: >-
  --account --command --cpus-per-worker --dry-run --gpus-per-node --launcher --nodes --partition
  --qos --run-dir --save-margin --setup --time --workers-per-node
flags of status: >-
  --json --watch
flags of rollback: >-
  --skip --to
flags of export: >-
  --out
flags of finetune: >-
  --dev --encoding --epochs --format --label-column --max-unknown --no-quotes --out --pair-column
  --separator --skip-bad --task --text-column --text-field --train --workers
flags of eval: >-
  --data --dev --device --encoding --examples --format --json --label-column --length --masking
  --max-unknown --no-quotes --pair-column --pair-task --precision --predictions --separator
  --skip-bad --task --teacher --temperature --text-column --text-field
flags of fill-mask: >-
  --device --json --precision
flags of doctor: >-
  --device --json --launcher --precision --workers-per-node
job keys: >-
  attention_probs_dropout_prob begin beta1 beta2 bias_correction bridge_size checkpoint
  classifier_dropout_prob collective_seconds copy_weights cosine_weight data decay_power device
  distill embedding_size end epsilon evaluation every_minutes every_steps examples family
  format_version from global_batch head hidden_act hidden_dropout_prob hidden_size initializer
  initializer_range inner_group_num intermediate_size keep keep_older kernels kl_weight labels
  layer_norm_eps layers learning_rate length mask_probability mask_smoothing masking max_attempts
  max_grad_norm max_ngram max_position_embeddings max_predictions max_rollbacks max_skipped_steps
  max_writers micro_batch mix mlm_weight model name num_attention_heads num_hidden_groups
  num_hidden_layers objective optimizer output_bias overlap pair_head pair_task path phases
  positions precision preset rank rebalance recompute recovery reproducible restart_bias_correction
  schedule seed sharing silence_seconds skipped snap_to_sentences spike_ratio spike_steps
  stall_seconds start_seconds steps storage_seconds style task_weight teacher teacher_model
  temperature threads timeouts trace type_vocab_size vocab_size warmup_steps weight weight_decay
job values: >-
  albert bert distilbert all attention ffn none gelu gelu_new normal fan_in zero unigram masked_lm
  classes number span choice sop nsp ngram token whole_word masked lamb adamw google nvidia
  continuous auto cpu cuda bf16 fp16 fp32 fast reference
tasks: >-
  cola sst2 mrpc qqp mnli qnli rte wnli classify stsb regress squad squad2 swag race
files of a data set: >-
  manifest.json token_counts.bin tokenizer
files of a run: >-
  job.yaml metrics.jsonl events.jsonl status.json details.jsonl tensorboard token checkpoints
  tokenizer attempts logs teacher.safetensors
files of a fine-tuning folder: >-
  config.json model.safetensors drover.json README.md finetune.json results.json predictions.jsonl
  data run
keys of inspect: >-
  documents sentences tokens train heldout unknown document_lengths min_tokens max_tokens
keys of status: >-
  state step saved_step total_steps message attempt rollbacks slurm_job host pid workers rank device
  activity silent_seconds share memory_bytes tokens_per_second data_wait_share time dashboard_url
keys of events.jsonl: >-
  format_version time kind step message stall_seconds write_seconds
keys of metrics.jsonl: >-
  format_version kind step phase length mlm_loss mlm_accuracy context_gain pair_loss pair_accuracy
  kl_loss cosine_loss task_loss task_accuracy loss learning_rate grad_norm tokens seconds skipped
  trust_ratio_min trust_ratio_max examples_digest pairs_split_mid_sentence
keys of results.json: >-
  model task examples length cut_off parameters bytes accuracy f1 matthews
keys of predictions.jsonl: >-
  id prediction label probability
keys of eval: >-
  model examples length masking pair_task parameters bytes latency_seconds tokens_per_second
  mlm_loss mlm_accuracy context_gain
keys of plan: >-
  parameters parameters_by_part checkpoint_bytes bytes_per_worker seconds_per_step phases steps
  length mean_length global_batch flops_per_step epochs here cluster gpu interconnect assumptions
  scaling gpus seconds gpu_hours micro_batch largest_micro_batch fits bytes
routes: >-
  /api/runs /api/runs/0 /api/runs/0/curves /api/runs/0/trust /api/runs/0/save /api/runs/0/stop
  /metrics
keys of the API: >-
  name path status age_seconds phase phases first_step last_step length global_batch loss
  tokens_per_second seconds_left context_gain utilization warnings time compute data peers optimizer
  evaluation saving redone startup queue epoch planned_epochs shards shards_read checkpoints step
  bytes marks events guesses sentences before after answer token probability job train eval mean low
  high tensors
# These appear only after a fault, on a GPU, in other tasks or in the environment.
string literals: >-
  queued starting running recovering stopping finished stopped diverged failed lost node_lost
  rebalance abandoned requeue job_end trust_ratios teacher_loss loss_scale overflowed gpu_bytes
  untuned_f1 untuned_exact_match
  pearson spearman exact_match no_answer_threshold no_answer_margin plateau slow_rank silent_rank
  starved skipped_steps no_checkpoint disk_full deputy.log DROVER_HOST_SUFFIX HF_HOME HF_HUB_CACHE
  HF_ENDPOINT HF_TOKEN HF_HUB_OFFLINE HF_HUB_DOWNLOAD_TIMEOUT REQUESTS_CA_BUNDLE CURL_CA_BUNDLE
  SSL_CERT_FILE SSL_CERT_DIR
variables of the scripts: >-
  DROVER_CACHE DROVER_CUDA DROVER_DEVICE DROVER_MPI DROVER_NCCL DROVER_PYTHON DROVER_TORCH
