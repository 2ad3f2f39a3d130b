#include "coordinator/resume/job_keys.h"

#include <set>

#include "absl/strings/str_cat.h"
#include "common/job/heads.h"
#include "common/job/job_file.h"
#include "common/job/job_values.h"
#include "common/job/named_lists.h"

namespace drover {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using google::protobuf::Reflection;

void Collect(const Message& section, const std::string& prefix, KeyValues& values);

// Adds the `field` of `section`, which is not a list, to `values` under `key`.
void CollectField(const Message& section, const FieldDescriptor& field, const std::string& key,
                  KeyValues& values) {
  if (field.message_type() != nullptr) {
    Collect(section.GetReflection()->GetMessage(section, &field), key + ".", values);
  } else {
    values[key] = FormatValue(section, field);
  }
}

// Adds each field that is set in `section` to `values`, recursively, with `prefix` before its key.
void Collect(const Message& section, const std::string& prefix, KeyValues& values) {
  const Reflection& reflection = *section.GetReflection();
  std::vector<const FieldDescriptor*> fields;
  reflection.ListFields(section, &fields);
  for (const FieldDescriptor* field : fields) {
    const std::string key = absl::StrCat(prefix, field->name());
    const bool is_section = field->message_type() != nullptr;
    if (!field->is_repeated()) {
      CollectField(section, *field, key, values);
      continue;
    }
    for (int i = 0; i < reflection.FieldSize(section, field); ++i) {
      const std::string element = absl::StrCat(key, ".", i);
      if (IsNamedList(*field)) {
        const Message& entry = reflection.GetRepeatedMessage(section, field, i);
        CollectField(entry, ValueField(entry), absl::StrCat(key, ".", NameOfEntry(entry)), values);
      } else if (is_section) {
        Collect(reflection.GetRepeatedMessage(section, field, i), element + ".", values);
      } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
        values[element] = reflection.GetRepeatedString(section, field, i);
      } else {
        values[element] = FormatListedNumber(section, *field, i);
      }
    }
  }
}

bool HasKeysUnder(const KeyValues& values, const std::string& prefix) {
  const auto first = values.lower_bound(prefix);
  return first != values.end() && first->first.starts_with(prefix);
}

absl::Status Fill(const KeyValues& values, const std::string& prefix, Message& section);

// Adds an entry to the map `list` of `section` for each name that follows `prefix` in `values`.
absl::Status FillMap(const KeyValues& values, const std::string& prefix, Message& section,
                     const FieldDescriptor& list) {
  std::set<std::string> names;
  for (auto at = values.lower_bound(prefix); at != values.end() && at->first.starts_with(prefix);
       ++at) {
    const std::string rest = at->first.substr(prefix.size());
    names.insert(rest.substr(0, rest.find('.')));
  }
  for (const std::string& name : names) {
    Message& entry = FindOrAddEntry(section, list, name);
    const FieldDescriptor& value = ValueField(entry);
    RETURN_IF_ERROR(value.message_type() == nullptr
                        ? SetValue(entry, value, values.lower_bound(prefix + name)->second)
                        : Fill(values, prefix + name + ".",
                               *entry.GetReflection()->MutableMessage(&entry, &value)));
  }
  return absl::OkStatus();
}

// Sets the fields of `section`, recursively, from the entries of `values` under `prefix`.
absl::Status Fill(const KeyValues& values, const std::string& prefix, Message& section) {
  const Reflection& reflection = *section.GetReflection();
  for (int i = 0; i < section.GetDescriptor()->field_count(); ++i) {
    const FieldDescriptor& field = *section.GetDescriptor()->field(i);
    if (IsNamedList(field)) {
      RETURN_IF_ERROR(FillMap(values, absl::StrCat(prefix, field.name(), "."), section, field));
      continue;
    }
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
  return key.starts_with("data.skipped.") || key.starts_with("data.start.") ||
         key.starts_with("schedule.restarts.");
}

bool IsShellCommandKey(const std::string& key) {
  return key == "notify.command" || key == "recovery.health_check";
}

KeyValues ComparableValues(const Job& job) {
  KeyValues values = FlattenJob(job);
  std::erase_if(values, [](const auto& entry) {
    return IsSetByDrover(entry.first) || IsShellCommandKey(entry.first);
  });
  // Every fine-tuning has a data folder of its own.
  if (HasTaskHead(job.model())) values.erase("data.path");
  return values;
}

std::string Describe(const KeyChange& change) {
  return absl::StrFormat("%s changes from %s to %s", change.key(),
                         change.before().empty() ? "unset" : change.before(),
                         change.after().empty() ? "unset" : change.after());
}

}  // namespace drover
