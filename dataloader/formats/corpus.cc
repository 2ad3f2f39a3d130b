#include "dataloader/formats/corpus.h"

#include <algorithm>
#include <map>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "common/console.h"
#include "common/privacy.h"
#include "dataloader/formats/megatron.h"
#include "dataloader/formats/split_names.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

constexpr int kBarWidth = 20;
constexpr int64_t kSmallFileBytes = 100'000;

const FormatName& NameOfFormat(Format format) { return kFormatNames[static_cast<int>(format)]; }

}  // namespace

absl::Status CheckEachIsOneSplit(const std::vector<Path>& inputs) {
  for (const Path& input : inputs) {
    ASSIGN_OR_RETURN(const std::vector<Path> files, ListCorpusFiles({input}));
    RETURN_IF_ERROR(CheckOneSplit(input, files));
  }
  return absl::OkStatus();
}

void RestrictOutputToCorpus(std::vector<Path> files, const Path& out) {
  std::ranges::replace(files, Path(kStandardInput), Path("/dev/stdin"));
  RestrictOutputToReadersOf(files, out);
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
                           std::set<Path> metadata, int vocab_size)
    : options_(std::move(options)),
      command_(std::move(command)),
      metadata_(std::move(metadata)),
      vocab_size_(vocab_size) {
  for (const Path& file : files) total_bytes_ += SizeIfKnown(file);
}

CorpusReader::~CorpusReader() { ClearProgress(); }

void CorpusReader::ShowBytes(int64_t bytes) const {
  if (bytes > total_bytes_ || bytes == 0) {  // The total is unknown for a pipe.
    ShowProgress(absl::StrCat(command_, ": ", HumanBytes(bytes)));
    return;
  }
  const double share = static_cast<double>(bytes) / static_cast<double>(total_bytes_);
  ShowProgress(absl::StrFormat("%s: [%-*s] %.0f%%, %s of %s, %s left", command_, kBarWidth,
                               std::string(static_cast<size_t>(share * kBarWidth), '#'),
                               100 * share, HumanBytes(bytes), HumanBytes(total_bytes_),
                               HumanSeconds(stopwatch_.seconds() * (1 - share) / share)));
}

void CorpusReader::PrintFormatIfNew(const Path& file, Format format, const std::string& field) {
  const FormatName& name = NameOfFormat(format);
  if (!printed_.insert(absl::StrCat(name.flag, field)).second) return;
  Say("%s: reading %s as %s (--format %s%s)", command_, NameOfInput(file), name.description,
      name.flag, field.empty() ? "" : " --text-field " + Excerpt(field));
}

// Refuses a second small file that was detected as having a document on each line. One such file is
// a list of documents, but several could as well be articles with a paragraph on each line.
absl::Status CorpusReader::CheckDocumentsAreClear(const Path& file, const TextFile& text) {
  const LineReader::Head& head = text.head();
  const auto has_text = [](const std::string& line) { return !Trim(line).empty(); };
  if (options_.format != Format::kAuto || text.format() != Format::kDocuments || !head.is_all ||
      head.bytes >= kSmallFileBytes || std::ranges::count_if(head.lines, has_text) < 2) {
    return absl::OkStatus();
  }
  const Path first = std::exchange(small_file_of_lines_, file);
  if (first.empty()) return absl::OkStatus();
  return BadInput(
      "in %s and %s, a document could be a line or a file. Give --format documents if each line is "
      "one, or --format paragraphs if each file is.",
      NameOfInput(first), NameOfInput(file));
}

absl::Status CorpusReader::Read(const Path& file, const ParagraphSink& sink) {
  if (metadata_.contains(file)) {
    if (printed_.insert(file.filename()).second) {
      Say("%s: passing over %s and any others of that name. Name one to have it read.", command_,
          file.string());
    }
    ++(*summary.mutable_dropped())["metadata_files"];
    return absl::OkStatus();
  }
  const auto show = [this](int64_t bytes) { ShowBytes(finished_bytes_ + bytes); };
  Format format = Format::kMegatron;
  bool is_first = true;
  Documents documents(options_, summary, [&](const Paragraph& paragraph) {
    // The text field, and whether records are WikiText, are not known before the first paragraph.
    if (std::exchange(is_first, false)) {
      if (documents.is_wikitext()) format = Format::kWikiText;
      PrintFormatIfNew(file, format, documents.field);
    }
    return sink(paragraph);
  });
  if (vocab_size_ > 0 && IsMegatronData(file)) {
    RETURN_IF_ERROR(ReadMegatron(file, vocab_size_, documents, show));
  } else {
    ASSIGN_OR_RETURN(TextFile text, TextFile::Open(file, options_, Expansion::kAny, show));
    RETURN_IF_ERROR(CheckDocumentsAreClear(file, text));
    format = text.format();
    RETURN_IF_ERROR(text.Read(documents));
  }
  ++(*summary.mutable_files_by_layout())[format == Format::kAuto ? "empty"
                                                                 : NameOfFormat(format).flag];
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
  CorpusReader reader(corpus.reading, command, files,
                      MetadataAmong(files, corpus.inputs, corpus.reading.format));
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

void PrintDropped(const std::string& command, const CorpusSummary& summary) {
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
