#include "coordinator/narrator.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "absl/strings/str_format.h"
#include "common/console.h"
#include "common/phases.h"

namespace drover {
namespace {

constexpr int64_t kAveragedSteps = 50;

double NominalTokens(const Phase& phase) {
  return static_cast<double>(phase.length()) * phase.global_batch();
}

}  // namespace

void Narrator::OnStep(const StepReport& report) {
  if (report.skipped()) {
    Say("warning: skipped step %d, whose loss or gradient is not finite", report.step());
    return;
  }
  if (LocateStep(job_, report.step()).steps_before == 0) steps_averaged_ = 0;
  steps_averaged_ = std::min(steps_averaged_ + 1, kAveragedSteps);
  const auto blend = [this](double& average, double value) {
    average += (value - average) / static_cast<double>(steps_averaged_);
  };
  blend(loss_, report.loss());
  blend(seconds_, report.seconds());
  blend(tokens_, static_cast<double>(report.tokens()));
  latest_ = report;
}

void Narrator::OnEvaluation(const Evaluation& evaluation) {
  std::string line = absl::StrFormat("step %d, held out at length %d:", evaluation.step(),
                                     PhaseOf(job_, evaluation.step()).length());
  const std::map<std::string, double> measures(evaluation.measures().begin(),
                                               evaluation.measures().end());
  for (const auto& [name, value] : measures) absl::StrAppendFormat(&line, "  %s %.3f", name, value);
  SayLine(line);

  if (!measures.contains("context_gain")) return;
  const double gain = measures.at("context_gain");
  const std::optional<double> before = std::exchange(last_context_gain_, gain);
  const bool stuck = before && gain < 0.1 && gain < *before + 0.05;
  if (stuck && !warned_of_plateau_) {
    SayLine(
        "warning: context gain is not rising above zero, so the model knows word frequencies "
        "and ignores context. Small models and batches can stay there for a long time. A first "
        "phase of very short sequences, as in configs/demo.yaml, gets them past it.");
  }
  warned_of_plateau_ = stuck;
}

double Narrator::SecondsLeft() const {
  const int64_t step = latest_ ? latest_->step() : 1;
  const PhasePosition position = LocateStep(job_, step);
  const double tokens_now = NominalTokens(job_.phases(position.index));
  double tokens_left = -static_cast<double>(position.steps_before + 1) * tokens_now;
  for (int i = position.index; i < job_.phases_size(); ++i) {
    tokens_left += static_cast<double>(job_.phases(i).steps()) * NominalTokens(job_.phases(i));
  }
  return tokens_left / tokens_now * seconds_;
}

std::string Narrator::Progress(const std::string& activity) const {
  if (!latest_) return activity.empty() ? "starting workers" : activity;
  return absl::StrFormat("step %d/%d  loss %.3f  lr %.2e  %s tokens/s  %s left%s", latest_->step(),
                         TotalSteps(job_), loss_, latest_->learning_rate(),
                         WithCommas(std::llround(tokens_ / seconds_)), HumanSeconds(SecondsLeft()),
                         seconds_ > 10 ? "  " + activity : "");
}

}  // namespace drover
