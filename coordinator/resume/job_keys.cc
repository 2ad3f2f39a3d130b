#include "coordinator/resume/job_keys.h"

#include "absl/strings/str_cat.h"
#include "common/job/job_file.h"
#include "common/job/job_values.h"

namespace drover {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

// Adds each field that is set in `section` to `values`, recursively, with `prefix` before its key.
void Collect(const Message& section, const std::string& prefix, KeyValues& values) {
  const Reflection& reflection = *section.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(section, &fields);
  for (const FieldDescriptor* field : fields) {
    const std::string key = absl::StrCat(prefix, field->name());
    const bool is_section = field->message_type() != nullptr;
    if (!field->is_repeated()) {
      if (is_section) {
        Collect(reflection.GetMessage(section, field), key + ".", values);
      } else {
        values[key] = FormatValue(section, *field);
      }
      continue;
    }
    for (int i = 0; i < reflection.FieldSize(section, field); ++i) {
      const std::string element = absl::StrCat(key, ".", i);
      if (is_section) {
        Collect(reflection.GetRepeatedMessage(section, field, i), element + ".", values);
      } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
        values[element] = reflection.GetRepeatedString(section, field, i);
      } else {
        values[element] = absl::StrCat(reflection.GetRepeatedInt32(section, field, i));
      }
    }
  }
}

bool HasKeysUnder(const KeyValues& values, const std::string& prefix) {
  const auto first = values.lower_bound(prefix);
  return first != values.end() && first->first.starts_with(prefix);
}

// Sets the fields of `section`, recursively, from the entries of `values` under `prefix`.
absl::Status Fill(const KeyValues& values, const std::string& prefix, Message& section) {
  const Reflection& reflection = *section.GetReflection();
  for (int i = 0; i < section.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor& field = *section.GetDescriptor()->field(i);
    for (int index = 0; index == 0 || field.is_repeated(); ++index) {
      std::string key = absl::StrCat(prefix, field.name());
      if (field.is_repeated()) absl::StrAppend(&key, ".", index);
      if (field.message_type() == nullptr) {
        const auto value = values.find(key);
        if (value == values.end()) break;
        RETURN_IF_ERROR(Annotate(SetValue(section, field, value->second), key));
      } else {
        if (!HasKeysUnder(values, key + ".")) break;
        RETURN_IF_ERROR(Fill(values, key + ".",
                             field.is_repeated() ? *reflection.AddMessage(&section, &field)
                                                 : *reflection.MutableMessage(&section, &field)));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

KeyValues ExplicitValues(const Job& job) {
  KeyValues values;
  Collect(job, "", values);
  return values;
}

absl::StatusOr<Job> JobFromValues(const KeyValues& values) {
  KeyValues given = values;
  std::erase_if(given, [](const auto& entry) { return entry.second.empty(); });
  Job job;
  RETURN_IF_ERROR(Fill(given, "", job));
  return job;
}

std::vector<KeyChange> ChangesBetween(const Job& before, const Job& after) {
  KeyValues old_values = FlattenJob(before);
  KeyValues new_values = FlattenJob(after);
  for (const auto& [key, value] : old_values) new_values.try_emplace(key);
  std::vector<KeyChange> changes;
  for (const auto& [key, value] : new_values) {
    if (old_values[key] == value) continue;
    KeyChange& change = changes.emplace_back();
    change.set_key(key);
    change.set_before(old_values[key]);
    change.set_after(value);
  }
  return changes;
}

bool IsSetByDrover(const std::string& key) {
  return key.starts_with("data.skipped.") || key.starts_with("schedule.restarts.");
}

std::string Describe(const KeyChange& change) {
  return absl::StrFormat("%s changes from %s to %s", change.key(),
                         change.before().empty() ? "unset" : change.before(),
                         change.after().empty() ? "unset" : change.after());
}

}  // namespace drover
