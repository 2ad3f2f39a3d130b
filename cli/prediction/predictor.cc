#include "cli/prediction/predictor.h"

#include <algorithm>
#include <map>

#include "artifacts/families/family.h"
#include "artifacts/hf/hub/hub.h"
#include "artifacts/loading/trained_length.h"
#include "artifacts/tensor_layout.h"
#include "common/job/job_values.h"
#include "common/job/phases.h"
#include "dataloader/task/labels.h"
#include "dataloader/task/settings.h"
#include "dataloader/tokenizer/load.h"

namespace drover {
namespace {

// Returns the results.json of the fine-tuning that made the model, or else an empty object.
Json ResultsOf(const StoredModel& model) {
  const Path folder =
      model.run() ? Absolute(model.run()->root()).parent_path() : model.tokenizer_folder();
  return ReadJsonObject(folder / "results.json").value_or(Json::object());
}

// Returns the task that --task names, or else the one that the model was trained for.
absl::StatusOr<Task> ChooseTask(const StoredModel& model, const std::string& name,
                                const std::string& given) {
  if (!given.empty()) return ParseTask(given);
  if (model.IsEmbeddingModel()) return TASK_EMBED;
  const Head head = model.config().head();
  absl::StatusOr<Task> trained =
      ParseTask(ValueOr<std::string>(ResultsOf(model), "task", "").value_or(""));
  if (trained.ok() && SpecOf(*trained).head == head) return trained;
  for (const Task task : {TASK_CLASSIFY, TASK_REGRESS, TASK_SQUAD, TASK_TOKENS, TASK_MULTILABEL}) {
    if (SpecOf(task).head == head) return task;
  }
  if (head == HEAD_CHOICE) {
    return BadInput("%s answers multiple-choice questions. Give --task swag or --task race.", name);
  }
  // The model's error says more about a head that Drover does not support.
  if (!model.hf_weights().other_head.empty()) RETURN_IF_ERROR(model.CheckHasHead(HEAD_NUMBER));
  return BadInput(
      "%s has no head for a task. Train one with `drover finetune`, give --task embed for the mean "
      "of its states, or use `drover fill-mask`.",
      name);
}

absl::StatusOr<int> ChooseLength(const StoredModel& model, Task task, const std::string& name,
                                 int64_t given) {
  const ModelConfig& config = model.config();
  if (given > MaxLength(config)) {
    return BadInput("--length is %d, but %s has only %d positions. Lower it.", given, name,
                    MaxLength(config));
  }
  if (given > 0) return static_cast<int>(given);
  ASSIGN_OR_RETURN(const int trained, TrainedLength(model));
  if (trained < kMinSequenceLength) {
    return BadInput("%s has only %d positions, and a task needs %d", name, trained,
                    kMinSequenceLength);
  }
  const int published = PublishedSettings(task, config, FamilyOf(config).finetuning).length;
  return std::min(trained, std::max(published, model.training().length()));
}

std::optional<bool> ReadsPairs(const StoredModel& model) {
  const Head head = model.config().head();
  if (head == HEAD_SPAN || head == HEAD_CHOICE) return true;
  if (head == HEAD_TOKENS || head == HEAD_EMBEDDING) return false;
  const Json& config = model.hf_config();
  const bool is_cross_encoder = config.contains("sbert_ce_default_activation_function") ||
                                config.contains("sentence_transformers");
  const Json pairs = ResultsOf(model).value("pairs", Json());
  if (pairs.is_boolean()) return pairs.get<bool>();
  return is_cross_encoder ? std::optional(true) : std::nullopt;
}

absl::StatusOr<std::string> ChecksumOfModel(const StoredModel& model, const Tokenizer& tokenizer) {
  constexpr int64_t kElementsAtOnce = 1 << 18;
  Checksum checksum;
  checksum.Update(model.config().SerializeAsString() + tokenizer.fingerprint());
  std::vector<float> values;
  for (const TensorSpec& tensor : ModelTensors(model.config())) {
    for (int64_t first = 0; first < tensor.size(); first += kElementsAtOnce) {
      values.resize(std::min(kElementsAtOnce, tensor.size() - first));
      RETURN_IF_ERROR(model.Read(tensor, first, values));
      checksum.Update(AsBytes(values));
    }
  }
  return checksum.Hex();
}

absl::Status ApplyOptions(const PredictorOptions& options, TaskInfo& task) {
  if (options.threshold >= 0 && task.task() != TASK_MULTILABEL) {
    return BadInput("--threshold is for a model that gives several labels. Leave it out.");
  }
  if (!options.prompts.empty() && task.task() != TASK_EMBED) {
    return BadInput("--prompt is for a model that gives embeddings. Leave it out.");
  }
  if (options.threshold >= 0) task.set_threshold(options.threshold);
  if (!options.prompts.empty()) task.set_prompt(options.prompts.back());
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Predictor> OpenPredictor(const std::string& name, const PredictorOptions& options) {
  ASSIGN_OR_RETURN(const Path path, hub::FetchModel(name));
  ASSIGN_OR_RETURN(StoredModel model, StoredModel::Open(path));
  ASSIGN_OR_RETURN(const Task chosen, ChooseTask(model, name, options.task));
  const Head head = SpecOf(chosen).head;
  if (head == HEAD_EMBEDDING) RETURN_IF_ERROR(model.UseForEmbeddings());
  RETURN_IF_ERROR(model.CheckHasHead(head));
  const ModelConfig& config = model.config();
  ASSIGN_OR_RETURN(const auto tokenizer, LoadTokenizer(model.tokenizer_folder(),
                                                       model.training().tokenizer_fingerprint()));
  if (const int pieces = tokenizer->vocabulary().size(); pieces > config.vocab_size()) {
    RETURN_IF_ERROR(model.FitToVocabulary(pieces));
  }

  Predictor predictor{.pairs = ReadsPairs(model)};
  PredictRequest& request = predictor.request;
  request.mutable_model()->set_name(name);
  // A run may go on training, so the workers get this very checkpoint.
  const bool is_run = model.run() && RunDir(path).exists();
  request.mutable_model()->set_path(
      SharedPath(is_run ? model.run()->checkpoint(model.training().step()) : path).string());
  // Transformers and sentence-transformers put a sigmoid on one output, unless it is a regression.
  request.set_is_logit(head == HEAD_NUMBER && !model.run() &&
                       model.hf_config().value("problem_type", Json()) != "regression");
  TaskInfo& task = *request.mutable_task();
  task.set_task(chosen);
  *task.mutable_labels() = config.labels();
  ASSIGN_OR_RETURN(const int length, ChooseLength(model, chosen, name, options.length));
  task.set_length(length);
  SetTextPreprocessing(config.sentence_embedding(), task);
  RETURN_IF_ERROR(ApplyOptions(options, task));
  ASSIGN_OR_RETURN(predictor.checksum, ChecksumOfModel(model, *tokenizer));
  return predictor;
}

std::vector<TableColumn> AnswerColumns(const PredictRequest& request, bool pairs) {
  const TaskSpec& spec = SpecOf(request.task().task());
  const TableColumn probability{"probability", "double"};
  const std::map<Head, std::vector<TableColumn>> by_head = {
      {HEAD_CLASSES, {{"prediction", "string"}, probability}},
      {HEAD_NUMBER, {{"prediction", "double"}}},
      {HEAD_SPAN, {{"prediction", "string"}, probability, {"start", "int64"}, {"end", "int64"}}},
      {HEAD_CHOICE, {{"prediction", "int64"}, probability}},
      {HEAD_TOKENS, {{"prediction", "entity[]"}}},
      {HEAD_MULTILABEL, {{"prediction", "string[]"}, {"probability", "double[]"}}},
      {HEAD_EMBEDDING, {{"prediction", pairs ? "double" : "float[]"}}},
  };
  std::vector<TableColumn> columns = by_head.at(spec.head);
  if (request.is_logit()) columns.push_back(probability);
  if (spec.allows_no_answer) columns.push_back({"no_answer_margin", "double"});
  return columns;
}

}  // namespace drover
