#include "cli/prediction/to_terminal.h"

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/job/worker_command.h"
#include "cli/prediction/prediction_job.h"
#include "cluster/launch/signals.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

absl::StatusOr<std::vector<Item>> MakeItems(const Predictor& predictor,
                                            const std::vector<std::string>& texts,
                                            const std::vector<std::string>& pairs) {
  const Head head = SpecOf(predictor.request.task().task()).head;
  if (head == HEAD_CHOICE) return BadInput("give multiple-choice questions in a file, with --out");
  if (pairs.empty() && predictor.pairs == true) {
    return BadInput("the model reads two texts. Give %s as --pair.",
                    head == HEAD_SPAN ? "the question as --text, and its passage" : "the second");
  }
  if (pairs.size() > 1 && texts.size() > 1 && pairs.size() != texts.size()) {
    return BadInput("give a --pair for each --text, or just one of either");
  }
  std::vector<Item> items(std::max(texts.size(), pairs.size()));
  for (const std::vector<std::string>* given : {&texts, &pairs}) {
    for (const std::string& text : *given) {
      if (FindInvalidUtf8(text) == std::string::npos && !Trim(text).empty()) continue;
      return BadInput("a --text or --pair is empty, or is not UTF-8");
    }
  }
  for (size_t i = 0; i < items.size(); ++i) {
    items[i].set_where(absl::StrCat("text ", i + 1));
    items[i].set_text(texts[i % texts.size()]);
    if (!pairs.empty()) items[i].add_second_texts(pairs[i % pairs.size()]);
  }
  return items;
}

std::string WithProbability(const std::string& answer, const Json& probability) {
  if (!probability.is_number()) return Printable(answer);
  return absl::StrFormat("%s (%.4f)", Printable(answer), probability.get<double>());
}

// Returns the prediction of `record` on one line.
std::string InWords(const Json& record) {
  const Json& prediction = record["prediction"];
  const Json probability = record.value("probability", Json());
  if (prediction.is_number()) {
    return WithProbability(absl::StrFormat("%.4f", prediction.get<double>()), probability);
  }
  if (prediction.is_string()) {
    return prediction == Json("") ? "(no answer)" : WithProbability(prediction, probability);
  }
  if (prediction.empty()) return "(none)";
  if (prediction[0].is_number()) return Dump(prediction);
  std::vector<std::string> parts;
  for (const Json& part : prediction) {
    parts.push_back(part.is_string()
                        ? WithProbability(part, probability[parts.size()])
                        : WithProbability(absl::StrCat(part["text"].get<std::string>(), ": ",
                                                       part["type"].get<std::string>()),
                                          part["probability"]));
  }
  return absl::StrJoin(parts, ", ");
}

}  // namespace

absl::Status PredictToTerminal(const Predictor& predictor, const std::vector<std::string>& texts,
                               const std::vector<std::string>& pairs, bool json) {
  ASSIGN_OR_RETURN(const std::vector<Item> items, MakeItems(predictor, texts, pairs));
  const auto records = [&](const InputSink& sink) -> absl::Status {
    for (const Item& item : items) {
      Json fields = {{"text", item.text()}};
      if (!pairs.empty()) fields["text_pair"] = item.second_texts(0);
      RETURN_IF_ERROR(sink({fields, "", &item}));
    }
    return absl::OkStatus();
  };
  const StopSignals signals;
  const ChunkFolder folder(TemporaryPath());
  RETURN_IF_ERROR(folder.Prepare().status());
  const absl::Cleanup remove = [&] { RemoveRecursively(folder.root()).IgnoreError(); };
  PredictionJob job(predictor, records, folder);
  RETURN_IF_ERROR(job.Split([](const InputRecord& /*record*/) { return absl::OkStatus(); }));
  RETURN_IF_ERROR(job.Answer({.launcher = "local", .workers = 1}));
  const std::vector<TableColumn> columns = job.columns();
  return job.Join([&](const InputRecord& record, std::span<const std::string> values) {
    Json answered = record.fields;
    for (size_t i = 0; i < values.size(); ++i) answered[columns[i].name] = Json::parse(values[i]);
    absl::PrintF("%s\n", json ? Dump(answered) : InWords(answered));
    return absl::OkStatus();
  });
}

}  // namespace drover
