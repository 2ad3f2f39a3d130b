#include "coordinator/metrics_log.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "common/json.h"
#include "common/phases.h"

namespace drover {
namespace {

constexpr int kFormatVersion = 1;

// The length of `text` without its last lines that are cut short or beyond `step`.
size_t LengthThrough(std::string_view text, int64_t step) {
  text = text.substr(0, text.rfind('\n') + 1);
  while (!text.empty()) {
    const size_t start = text.substr(0, text.size() - 1).rfind('\n') + 1;
    const Json line = Json::parse(text.substr(start), nullptr, /*allow_exceptions=*/false);
    if (line.is_object() && ValueOr(line, "step", step).value_or(step) <= step) break;
    text = text.substr(0, start);
  }
  return text.size();
}

Json StartLine(const char* kind, const Job& job, int64_t step) {
  return {{"format_version", kFormatVersion},
          {"kind", kind},
          {"step", step},
          {"phase", LocateStep(job, step).index},
          {"length", PhaseOf(job, step).length()}};
}

absl::Status FinishLine(Json line, const google::protobuf::Map<std::string, double>& measures,
                        FileWriter& file) {
  line.update(std::map<std::string, double>(measures.begin(), measures.end()));
  RETURN_IF_ERROR(file.Write(Dump(line) + "\n"));
  return file.Flush();
}

}  // namespace

absl::StatusOr<MetricsLog> MetricsLog::Open(const RunDir& run, int attempt, int64_t resume_step) {
  if (Exists(run.metrics())) {
    ASSIGN_OR_RETURN(const MappedFile old, MappedFile::Open(run.metrics()));
    const size_t kept = LengthThrough(old.bytes(), resume_step);
    if (kept < old.bytes().size()) {
      RETURN_IF_ERROR(
          WriteFileAtomically(run.log(attempt, "superseded.jsonl"), old.bytes().substr(kept)));
      if (::truncate(run.metrics().c_str(), static_cast<off_t>(kept)) != 0) {
        return FileError("shorten", run.metrics());
      }
    }
  }
  ASSIGN_OR_RETURN(FileWriter file, FileWriter::Open(run.metrics(), FileWriter::Mode::kAppend));
  return MetricsLog(std::move(file));
}

absl::Status MetricsLog::Add(const Job& job, const StepReport& report) {
  Json line = StartLine("train", job, report.step());
  line["loss"] = report.loss();
  line["learning_rate"] = report.learning_rate();
  line["grad_norm"] = report.grad_norm();
  line["tokens"] = report.tokens();
  line["seconds"] = report.seconds();
  line["skipped"] = report.skipped();
  line["examples_digest"] = absl::StrFormat("%016x", report.examples_digest());
  line["pairs_split_mid_sentence"] = report.pairs_split_mid_sentence();
  if (!report.trust_ratios().empty()) {
    const auto [lowest, highest] = std::ranges::minmax(report.trust_ratios());
    line["trust_ratio_min"] = lowest;
    line["trust_ratio_max"] = highest;
  }
  return FinishLine(std::move(line), report.measures(), file_);
}

absl::Status MetricsLog::Add(const Job& job, const Evaluation& evaluation) {
  return FinishLine(StartLine("eval", job, evaluation.step()), evaluation.measures(), file_);
}

}  // namespace drover
