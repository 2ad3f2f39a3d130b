#include "artifacts/student.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "artifacts/block_spec.h"
#include "artifacts/families/family.h"
#include "artifacts/tensor_layout.h"
#include "common/job/heads.h"

namespace drover {
namespace {

// Maps each of the student's name prefixes "attention.N." and "ffn.N." to the teacher's prefix that
// its weights are copied from.
std::map<std::string, std::string> BlockSources(const ModelConfig& student,
                                                const DistillConfig& distill) {
  const std::vector<BlockUse> ours = BlockSchedule(student);
  const std::vector<BlockUse> theirs = BlockSchedule(distill.teacher_model());
  const int inner = student.inner_group_num();
  std::map<std::string, std::string> sources;
  for (int i = 0; i < distill.layers_size() * inner; ++i) {
    const BlockUse source = theirs[(distill.layers(i / inner) * inner) + (i % inner)];
    sources.emplace(absl::StrCat("attention.", ours[i].attention, "."),
                    absl::StrCat("attention.", source.attention, "."));
    sources.emplace(absl::StrCat("ffn.", ours[i].ffn, "."), absl::StrCat("ffn.", source.ffn, "."));
  }
  return sources;
}

}  // namespace

bool CanInheritBlocks(const ModelConfig& student, const ModelConfig& teacher) {
  const int head_size = student.hidden_size() / student.num_attention_heads();
  const int teacher_head_size = teacher.hidden_size() / teacher.num_attention_heads();
  const bool rotary = FamilyOf(student).positions == PositionType::kRotary;
  return FamilyOf(student).block == FamilyOf(teacher).block &&
         (rotary ? head_size == teacher_head_size : head_size <= teacher_head_size) &&
         student.intermediate_size() <= teacher.intermediate_size() &&
         student.num_attention_heads() <= teacher.num_attention_heads() &&
         student.inner_group_num() == teacher.inner_group_num();
}

std::vector<int> EvenlySpacedLayers(const ModelConfig& student, const ModelConfig& teacher) {
  const auto even = [&](int i) {
    return i * teacher.num_hidden_layers() / student.num_hidden_layers();
  };
  std::vector<int> layers(student.num_hidden_layers());
  for (int i = 0; i < student.num_hidden_layers(); ++i) {
    layers[i] = even(i);
    // A layer that learned local attention is a poor start for a global one, and the reverse. The
    // layers must still keep their order.
    for (const int near : {even(i), even(i) + 1, even(i) - 1}) {
      if (near <= (i == 0 ? -1 : layers[i - 1]) || near >= even(i + 1) ||
          (AttentionRadius(teacher, near) > 0) != (AttentionRadius(student, i) > 0)) {
        continue;
      }
      layers[i] = near;
      break;
    }
  }
  return layers;
}

int DefaultRelationHeads(const ModelConfig& student, const ModelConfig& teacher) {
  int heads = std::clamp(teacher.hidden_size() / 16, 1, 64);
  while (student.hidden_size() % heads != 0 || teacher.hidden_size() % heads != 0) --heads;
  return heads;
}

int BridgeSize(const Job& job) {
  const int width = job.distill().teacher_model().hidden_size();
  return job.distill().cosine_weight() > 0 && width != job.model().hidden_size() ? width : 0;
}

std::map<std::string, std::string> InheritedTensors(const ModelConfig& student,
                                                    const DistillConfig& distill) {
  if (!distill.copy_weights()) return {};
  const ModelConfig& teacher = distill.teacher_model();
  std::map<std::string, std::string> sources = BlockSources(student, distill);
  const auto copy_if = [&](bool fits, const char* prefix) {
    if (fits) sources[prefix] = prefix;
  };
  const bool embedding_fits = student.embedding_size() <= teacher.embedding_size();
  const bool widths_fit = embedding_fits && student.hidden_size() <= teacher.hidden_size();
  copy_if(embedding_fits, "embeddings.word.");
  copy_if(embedding_fits, "embeddings.norm.");
  copy_if(embedding_fits && MaxLength(student) <= MaxLength(teacher) &&
              student.position_offset() <= teacher.position_offset(),
          "embeddings.position.");
  copy_if(embedding_fits && student.type_vocab_size() <= teacher.type_vocab_size(),
          "embeddings.type.");
  copy_if(widths_fit && FamilyOf(teacher).factorized_embeddings, "embeddings.projection.");
  copy_if(!distill.layers().empty(), "encoder.norm.");
  copy_if(widths_fit, "mlm.transform.");
  copy_if(embedding_fits, "mlm.norm.");
  copy_if(true, "mlm.output.");
  // The pooler's activation depends on the family, so a task head is copied only within one family.
  const bool head_fits = widths_fit && HasTaskHead(student) && student.family() == teacher.family();
  copy_if(head_fits, "pair.pooler.");
  copy_if(head_fits, "task.output.");

  std::set<std::string> of_teacher;
  for (const TensorSpec& tensor : ModelTensors(teacher)) of_teacher.insert(tensor.name);
  std::map<std::string, std::string> inherited;
  for (const TensorSpec& tensor : ModelTensors(student)) {
    for (const auto& [ours, theirs] : sources) {
      std::string_view rest = tensor.name;
      if (!absl::ConsumePrefix(&rest, ours)) continue;
      const std::string source = absl::StrCat(theirs, rest);
      if (of_teacher.contains(source)) inherited[tensor.name] = source;
    }
  }
  return inherited;
}

EmbeddingConfig ChooseEmbedding(const ModelConfig& start, const ModelConfig* teacher,
                                const EmbeddingConfig& given) {
  EmbeddingConfig chosen = start.sentence_embedding();
  if (teacher != nullptr) {
    const EmbeddingConfig& taught = teacher->sentence_embedding();
    // Both models read the same tokens.
    chosen.set_lowercase(taught.lowercase());
    chosen.clear_prompt();
    if (taught.has_prompt()) chosen.set_prompt(taught.prompt());
    chosen.set_normalize(taught.normalize());
    const int width = chosen.projection_size() > 0 ? chosen.projection_size() : start.hidden_size();
    if (width != TaskOutputs(*teacher)) {
      chosen.set_projection_size(TaskOutputs(*teacher));
      chosen.set_projection_tanh(false);
    }
  }
  chosen.MergeFrom(given);
  return chosen;
}

}  // namespace drover
