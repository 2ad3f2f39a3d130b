#include "dataloader/formats/corpus_files.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "common/json.h"
#include "dataloader/formats/megatron.h"
#include "dataloader/formats/text_file.h"

namespace drover {
namespace {

// Returns the Arrow files of a folder that `datasets` saved, in the order of their rows. Returns
// none for any other folder.
std::vector<Path> ListSavedShards(const Path& folder) {
  std::vector<Path> shards;
  if (!Exists(folder / "dataset_info.json") || SizeIfKnown(folder / "state.json") == 0)
    return shards;
  const Json state = ReadJsonObject(folder / "state.json").value_or(Json::object());
  for (const Json& entry : state.value("_data_files", Json::array())) {
    const std::string name = ValueOr<std::string>(entry, "filename", "").value_or("");
    shards.push_back(folder / Path(name).filename());
  }
  return shards;
}

// Moves the shards of a saved data set to the front of the `entries` of its `folder`.
absl::Status PutSavedShardsFirst(const Path& folder, std::vector<Path>& entries) {
  const std::vector<Path> shards = ListSavedShards(folder);
  if (shards.empty()) return absl::OkStatus();
  std::set<Path> others(entries.begin(), entries.end());
  for (const Path& shard : shards) {
    if (others.erase(shard) == 1) continue;
    return Damaged("%s is missing, though %s lists it. Copy or save the data set again.",
                   shard.string(), (folder / "state.json").string());
  }
  if (others.contains(folder / "indices.arrow")) {
    return BadInput(
        "%s was saved by an old `datasets`, with a choice of its rows in indices.arrow. Call "
        "flatten_indices(), and save it again.",
        folder.string());
  }
  entries = shards;
  entries.insert(entries.end(), others.begin(), others.end());
  return absl::OkStatus();
}

// Returns BadInput if the subfolder `entry`, which has files, shows that the files beside it are
// not simply the parts of one table.
absl::Status CheckSparkSubfolder(const Path& entry) {
  if (entry.filename() == "_temporary") {
    return BadInput(
        "%s is left from a Spark job that has not finished, so parts may be missing. Run the job "
        "again, or remove that folder.",
        entry.string());
  }
  if (entry.filename() == "_delta_log") {
    return BadInput(
        "%s belongs to a Delta table, whose files may hold rows that were deleted or replaced. "
        "Write "
        "the table as plain Parquet, or name its files.",
        entry.string());
  }
  return absl::OkStatus();
}

// Appends `input` to `files`, or all the files under it if it is a folder. `above` holds the
// folders that lead to `input`, to detect a cycle of symbolic links.
absl::Status AddFiles(const Path& input, std::vector<Path> above, std::vector<Path>& files) {
  if (input == kStandardInput || !IsFolder(input)) {
    if (input == kStandardInput || Exists(input)) {
      files.push_back(input);
    } else if (const Path index = input.string() + ".idx"; IsMegatronIndex(index)) {
      files.push_back(index);
    } else {
      return BadInput("%s does not exist. Check the path.", input.string());
    }
    return absl::OkStatus();
  }
  if (std::ranges::count(above, Absolute(input)) > 0) {
    return BadInput("%s is a link to a folder that holds it. Remove the link.", input.string());
  }
  above.push_back(Absolute(input));
  ASSIGN_OR_RETURN(std::vector<Path> entries, ListFolder(input));
  RETURN_IF_ERROR(PutSavedShardsFirst(input, entries));
  for (const Path& entry : entries) {
    if (entry.filename().string().starts_with(".")) continue;
    const size_t before = files.size();
    RETURN_IF_ERROR(AddFiles(entry, above, files));
    if (files.size() > before) RETURN_IF_ERROR(CheckSparkSubfolder(entry));
  }
  return absl::OkStatus();
}

// Returns `files` with each Megatron pair listed once, as its .bin.
absl::StatusOr<std::vector<Path>> JoinMegatronPairs(std::vector<Path> files) {
  std::vector<Path> joined;
  std::set<Path> pairs;
  for (Path& file : files) {
    if (IsMegatronIndex(file)) {
      file.replace_extension(".bin");
      if (!Exists(file)) {
        return BadInput("the Megatron index %s is without its tokens, %s. Copy that file too.",
                        MegatronIndexOf(file).string(), file.string());
      }
    }
    if (!IsMegatronData(file) || pairs.insert(Absolute(file)).second) {
      joined.push_back(std::move(file));
    }
  }
  return joined;
}

// Returns whether `file` is a marker or summary of Spark or Hadoop, or a cache of `datasets`.
bool IsToolFile(const Path& file) {
  const std::string name = file.filename();
  return name == "_SUCCESS" || name == "_metadata" || name == "_common_metadata" ||
         name.starts_with("_started_") || name.starts_with("_committed_") ||
         name.ends_with("_$folder$") || file.parent_path().filename() == "_spark_metadata" ||
         name == "dataset_dict.json" || (name.starts_with("cache-") && name.ends_with(".arrow"));
}

bool DescribesDataset(const Path& file) {
  return std::ranges::count(
             std::array{"README.md", "dataset_info.json", "dataset_infos.json", "state.json"},
             file.filename().string()) > 0;
}

}  // namespace

absl::StatusOr<std::vector<Path>> ListCorpusFiles(const std::vector<Path>& inputs) {
  std::vector<Path> files;
  for (const Path& input : inputs) {
    const size_t before = files.size();
    RETURN_IF_ERROR(AddFiles(input, {}, files));
    if (files.size() == before) {
      return BadInput("the folder %s holds no files. Check the path.", input.string());
    }
  }
  std::set<Path> seen;
  for (const Path& file : files) {
    if (seen.insert(Absolute(file)).second) continue;
    return BadInput("%s is given twice. Name each file once, for training or held out.",
                    NameOfInput(file));
  }
  return JoinMegatronPairs(std::move(files));
}

std::set<Path> MetadataAmong(std::span<const Path> files, const std::vector<Path>& inputs,
                             Format format) {
  std::set<Path> metadata;
  if (files.size() < 2) return metadata;
  std::set<Path> saved_folders;
  std::set<Path> shards;
  for (const Path& file : files) {
    if (file.filename() != "state.json") continue;
    for (const Path& shard : ListSavedShards(file.parent_path())) {
      saved_folders.insert(file.parent_path());
      shards.insert(shard);
    }
  }
  for (const Path& file : files) {
    // A saved folder may also hold caches, and the shards of what was saved there before.
    const bool is_skipped =
        saved_folders.contains(file.parent_path())
            ? !shards.contains(file)
            : IsToolFile(file) || (format == Format::kAuto && DescribesDataset(file));
    if (is_skipped) metadata.insert(file);
  }
  for (const Path& input : inputs) metadata.erase(input);
  return metadata;
}

}  // namespace drover
