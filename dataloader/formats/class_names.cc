#include "dataloader/formats/class_names.h"

#include "absl/strings/str_cat.h"
#include "common/json.h"

namespace drover {
namespace {

// Adds the classes of the column `name`, or of the columns within it. A feature is an object with a
// "_type", a list of one feature, or an object that maps the names of fields to features.
void AddClassNames(const Json& feature, const std::string& name, ClassNames& found) {
  if (feature.is_array() && !feature.empty()) AddClassNames(feature[0], name, found);
  if (!feature.is_object()) return;
  const auto type = feature.find("_type");
  if (type == feature.end() || !type->is_string()) {
    for (const auto& [key, inner] : feature.items()) {
      AddClassNames(inner, name.empty() ? key : absl::StrCat(name, ".", key), found);
    }
  } else if (*type == "ClassLabel") {
    for (const Json& label : feature.value("names", Json::array())) {
      found[name].push_back(label.is_string() ? label.get<std::string>() : Dump(label));
    }
  } else if (feature.contains("feature")) {  // A Sequence or a List.
    AddClassNames(feature["feature"], name, found);
  }
}

}  // namespace

ClassNames FindClassNames(const Json& info) {
  ClassNames found;
  if (info.contains("features")) AddClassNames(info["features"], "", found);
  return found;
}

}  // namespace drover
