#include "artifacts/hf/other_formats.h"

#include <fnmatch.h>

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "artifacts/families/family.h"
#include "artifacts/hf/config.h"
#include "artifacts/hf/weight_files.h"

namespace drover {
namespace {

struct OtherFormat {
  const char* pattern;  // A shell pattern for the name of a file that shows the format.
  const char* description;
  const char* remedy;
};

constexpr auto kOtherFormats = std::to_array<OtherFormat>({
    {"*.ckpt*.index", "a TensorFlow checkpoint",
     "To convert it, load that file in Transformers 4 with from_pretrained(FILE, from_tf=True, "
     "config=CONFIG), call save_pretrained, and copy the vocabulary into the new folder."},
    {"tf_model*.h5", "a TensorFlow checkpoint",
     "To convert it, load the folder in Transformers 4 with from_pretrained(FOLDER, from_tf=True), "
     "and call save_pretrained."},
    {"flax_model*.msgpack", "a Flax checkpoint",
     "To convert it, load the folder in Transformers 4 with from_pretrained(FOLDER, "
     "from_flax=True), and call save_pretrained."},
    {"adapter_model.*", "a PEFT adapter",
     "To convert it, load it in PEFT, and call merge_and_unload and then save_pretrained."},
    {"saved_model.pb", "a TensorFlow SavedModel", "Give the model that it was made from."},
    {"*.onnx", "an ONNX model", "Give the model that it was made from."},
});

// Refuses a folder whose config still has the name that it had in Google's download.
absl::Status RefuseOldConfigName(const Path& folder) {
  const auto is_present = [&](const char* name) { return Exists(folder / name); };
  if (!std::ranges::any_of(kHfWeightFiles, is_present)) return absl::OkStatus();
  for (const FamilySpec& family : AllFamilies()) {
    const std::string name = absl::StrCat(family.hf.model_type, "_", kHfConfigFile);
    if (!is_present(name.c_str())) continue;
    return BadInput("%s has no %s. Copy %s to that name.", folder.string(), kHfConfigFile, name);
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RefuseOtherModelFormats(const Path& path) {
  // TensorFlow names a checkpoint by the common start of its files' names.
  std::vector<Path> files = {path, Path(path).concat(".index")};
  std::erase_if(files, [](const Path& file) { return !Exists(file); });
  if (IsFolder(path)) {
    if (!Exists(path / kHfConfigFile)) RETURN_IF_ERROR(RefuseOldConfigName(path));
    ASSIGN_OR_RETURN(files, ListFolder(path));
  }
  for (const OtherFormat& format : kOtherFormats) {
    for (const Path& file : files) {
      if (::fnmatch(format.pattern, file.filename().c_str(), 0) != 0) continue;
      return BadInput("%s is %s, which Drover does not read. %s", file.string(), format.description,
                      format.remedy);
    }
  }
  return absl::OkStatus();
}

}  // namespace drover
