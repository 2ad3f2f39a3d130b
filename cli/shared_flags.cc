#include "cli/shared_flags.h"

#include "absl/strings/str_replace.h"
#include "cluster/launch/installation.h"
#include "common/job_values.h"

namespace drover {
namespace {

// A flag is named and spelled like the job key that it stands for.
absl::Status SetFromFlag(google::protobuf::Message& message, std::string_view key,
                         const std::string& value) {
  if (value.empty()) return absl::OkStatus();
  const absl::Status set = SetValue(message, *message.GetDescriptor()->FindFieldByName(key), value);
  return set.ok() ? set
                  : BadInput("--%s %s", absl::StrReplaceAll(key, {{"_", "-"}}), set.message());
}

}  // namespace

void DeclareCorpus(Flags& flags, Corpus& corpus) {
  flags.Required("TEXT", corpus.inputs,
                 "Files or folders of plain text, WikiExtractor output or JSONL, gzipped or not");
  flags.Optional("--text-field", corpus.text_field, "The JSONL field that holds the text");
}

void ObjectiveFlags::Declare(Flags& flags) {
  flags.Optional("--pair-task", pair_task_, "sop, nsp or none");
  flags.Optional("--masking", masking_, "token, whole_word or ngram");
}

absl::StatusOr<ObjectiveConfig> ObjectiveFlags::Get() const {
  ObjectiveConfig objective;
  RETURN_IF_ERROR(SetFromFlag(objective, "pair_task", pair_task_));
  RETURN_IF_ERROR(SetFromFlag(objective, "masking", masking_));
  return objective;
}

void HardwareFlags::Declare(Flags& flags) {
  flags.Optional("--device", device_, "auto, cpu or cuda");
  flags.Optional("--precision", precision_, "auto, bf16, fp16 or fp32");
}

absl::StatusOr<Job> HardwareFlags::Get() const {
  Job job;
  RETURN_IF_ERROR(SetFromFlag(job, "device", device_));
  RETURN_IF_ERROR(SetFromFlag(job, "precision", precision_));
  if (job.device() == DEVICE_AUTO) job.set_device(IsCudaBuild() ? DEVICE_CUDA : DEVICE_CPU);
  return job;
}

}  // namespace drover
