#include "dataloader/text/corpus.h"

#include <algorithm>
#include <array>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/console.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

constexpr int kBarWidth = 20;

// `above` holds the folders that lead to `input`.
absl::Status AddFiles(const Path& input, std::vector<Path> above, std::vector<Path>& files) {
  if (input == kStandardInput || !IsFolder(input)) {
    if (input != kStandardInput && !Exists(input)) {
      return BadInput("%s does not exist. Check the path.", input.string());
    }
    files.push_back(input);
    return absl::OkStatus();
  }
  if (std::ranges::count(above, Absolute(input)) > 0) {
    return BadInput("%s is a link to a folder that holds it. Remove the link.", input.string());
  }
  above.push_back(Absolute(input));
  ASSIGN_OR_RETURN(const std::vector<Path> entries, ListFolder(input));
  for (const Path& entry : entries) {
    if (!entry.filename().string().starts_with(".")) RETURN_IF_ERROR(AddFiles(entry, above, files));
  }
  return absl::OkStatus();
}

}  // namespace

bool IsMetadata(const Path& file) {
  return std::ranges::count(std::array{"README.md", "_SUCCESS", "dataset_dict.json",
                                       "dataset_info.json", "dataset_infos.json", "state.json"},
                            file.filename().string()) > 0;
}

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
  return files;
}

absl::Status CheckOutsideCorpus(const Path& out, const std::vector<Path>& inputs) {
  for (const Path& input : inputs) {
    if (!Absolute(out).string().starts_with((Absolute(input) / "").string())) continue;
    return BadInput("%s is inside the corpus %s, and would be read as text. Choose another --out.",
                    out.string(), input.string());
  }
  return absl::OkStatus();
}

CorpusReader::CorpusReader(ReadOptions options, std::string command, std::span<const Path> files,
                           size_t corpus_files)
    : options_(std::move(options)), command_(std::move(command)), corpus_files_(corpus_files) {
  for (const Path& file : files) total_bytes_ += SizeIfKnown(file);
}

CorpusReader::~CorpusReader() { ClearProgress(); }

void CorpusReader::ShowBytes(int64_t bytes) const {
  if (bytes > total_bytes_ || bytes == 0) {  // A pipe has no size.
    ShowProgress(absl::StrCat(command_, ": ", HumanBytes(bytes)));
    return;
  }
  const double share = static_cast<double>(bytes) / static_cast<double>(total_bytes_);
  ShowProgress(absl::StrFormat("%s: [%-*s] %.0f%%, %s of %s, %s left", command_, kBarWidth,
                               std::string(static_cast<size_t>(share * kBarWidth), '#'),
                               100 * share, HumanBytes(bytes), HumanBytes(total_bytes_),
                               HumanSeconds(stopwatch_.seconds() * (1 - share) / share)));
}

void CorpusReader::SayLayoutIfNew(const Path& file, const LayoutName& layout,
                                  const std::string& field) {
  if (!said_.insert(absl::StrCat(layout.flag, field)).second) return;
  Say("%s: reading %s as %s (--format %s%s)", command_, NameOfInput(file), layout.description,
      layout.flag, field.empty() ? "" : " --text-field " + Excerpt(field));
}

absl::Status CorpusReader::Read(const Path& file, const ParagraphSink& sink) {
  if (corpus_files_ > 1 && options_.layout == Layout::kAuto && IsMetadata(file)) {
    if (said_.insert(file.filename()).second) {
      Say("%s: passing over %s and any others of that name. --format has them read.", command_,
          file.string());
    }
    ++(*summary.mutable_dropped())["metadata_files"];
    return absl::OkStatus();
  }
  const auto show = [this](int64_t bytes) { ShowBytes(finished_bytes_ + bytes); };
  ASSIGN_OR_RETURN(TextFile text,
                   TextFile::Open(file, options_, corpus_files_ >= kManyFiles, show));
  const LayoutName& layout = kLayoutNames[static_cast<int>(text.layout())];
  bool is_first = true;
  Documents documents(options_, summary, [&](const Paragraph& paragraph) {
    // Only now is the text field known.
    if (std::exchange(is_first, false)) SayLayoutIfNew(file, layout, documents.field);
    return sink(paragraph);
  });
  RETURN_IF_ERROR(text.Read(documents));
  ++(*summary.mutable_files_by_layout())[text.layout() == Layout::kAuto ? "empty" : layout.flag];
  finished_bytes_ += SizeIfKnown(file);
  return absl::OkStatus();
}

absl::StatusOr<CorpusSummary> ReadCorpus(const Corpus& corpus, const std::string& command,
                                         const ParagraphSink& sink) {
  ASSIGN_OR_RETURN(const std::vector<Path> files, ListCorpusFiles(corpus.inputs));
  bool found_text = false;
  const ParagraphSink noting = [&](const Paragraph& paragraph) {
    found_text = true;
    return sink(paragraph);
  };
  CorpusReader reader(corpus.reading, command, files, files.size());
  for (const Path& file : files) RETURN_IF_ERROR(reader.Read(file, noting));
  if (!found_text) return EmptyCorpus(corpus.inputs, reader.summary);
  return reader.summary;
}

absl::Status EmptyCorpus(const std::vector<Path>& inputs, const CorpusSummary& summary) {
  std::vector<std::string> names(inputs.size());
  std::ranges::transform(inputs, names.begin(), NameOfInput);
  return BadInput("the corpus is empty: there is no text in %s%s", ShortList(names),
                  summary.first_skipped().empty()
                      ? ""
                      : " but for bad records, such as " + summary.first_skipped());
}

void SayDropped(const std::string& command, const CorpusSummary& summary) {
  std::vector<std::string> parts;
  for (const auto& [what, count] : std::map(summary.dropped().begin(), summary.dropped().end())) {
    parts.push_back(absl::StrReplaceAll(what, {{"_", " "}}) + ": " + WithCommas(count));
  }
  Say("%s: left out %s", command, parts.empty() ? "nothing" : absl::StrJoin(parts, "; "));
  if (!summary.first_skipped().empty()) {
    Say("%s: the first bad record was %s", command, summary.first_skipped());
  }
}

}  // namespace drover
