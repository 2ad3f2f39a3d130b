#include "dataloader/text/corpus.h"

#include <algorithm>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "common/console.h"
#include "common/json.h"
#include "dataloader/text/line_reader.h"

namespace drover {
namespace {

enum class Format : uint8_t { kUnknown, kPlain, kWikiExtractor, kJsonl };
constexpr std::array kFormatNames = {"empty", "plain text", "WikiExtractor", "JSONL"};

bool OpensWikiDocument(std::string_view line) {
  return (line.starts_with("<doc ") && line.ends_with(">")) || line == "<doc>";
}

// From a file's name and first non-blank line.
absl::StatusOr<Format> Recognise(const Path& path, std::string_view line) {
  if (OpensWikiDocument(line)) return Format::kWikiExtractor;
  const Path extension = (path.extension() == ".gz" ? path.stem() : path).extension();
  const bool named_json = extension == ".jsonl" || extension == ".json" || extension == ".ndjson";
  if (line.starts_with("[{\"") || (named_json && line.starts_with("["))) {
    return BadInput("this is a JSON array. Write one object a line instead: jq -c '.[]'");
  }
  if (extension == ".csv" || extension == ".tsv") {
    return BadInput("Drover does not read tables. Convert the text column to JSONL.");
  }
  const bool looks_json =
      line.starts_with("{") && absl::StripLeadingAsciiWhitespace(line.substr(1)).starts_with("\"");
  return named_json || looks_json ? Format::kJsonl : Format::kPlain;
}

// Turns the lines of one file into paragraphs.
class FileParser {
 public:
  FileParser(const Corpus& corpus, const LineReader& lines, const ParagraphSink& sink,
             CorpusSummary& summary)
      : corpus_(corpus), lines_(lines), sink_(sink), summary_(summary) {}

  absl::Status ParseLine(const Path& path) {
    const std::string_view line = absl::StripAsciiWhitespace(lines_.line());
    if (line.empty()) {
      if (format_ == Format::kPlain) document_has_text_ = false;
      return absl::OkStatus();
    }
    if (format_ == Format::kUnknown) {
      const absl::StatusOr<Format> format = Recognise(path, line);
      if (!format.ok()) return Annotate(format.status(), lines_.where());
      format_ = *format;
    }
    if (format_ == Format::kJsonl) return ParseRecord(line);
    return format_ == Format::kWikiExtractor ? ParseWikiLine(line) : Emit(line);
  }

  absl::Status Finish() {
    if (inside_wiki_document_) {
      return BadInput("%s: the file ends without </doc>, so it was cut short. Extract it again.",
                      lines_.where());
    }
    ++summary_.files_by_format[kFormatNames[static_cast<int>(format_)]];
    return absl::OkStatus();
  }

 private:
  absl::Status Emit(std::string_view paragraph) {
    return sink_(paragraph, !std::exchange(document_has_text_, true));
  }

  void CloseDocument() {
    if (!std::exchange(document_has_text_, false)) ++summary_.empty_documents;
  }

  absl::Status ParseWikiLine(std::string_view line) {
    if (OpensWikiDocument(line) == inside_wiki_document_) {
      return BadInput("%s: %s. Extract the file again.", lines_.where(),
                      inside_wiki_document_ ? "<doc> opens before the last one has closed"
                                            : "text outside <doc> and </doc>");
    }
    if (!std::exchange(inside_wiki_document_, true)) return absl::OkStatus();
    if (line != "</doc>") return Emit(line);
    inside_wiki_document_ = false;
    CloseDocument();
    return absl::OkStatus();
  }

  absl::Status ParseRecord(std::string_view line) {
    const Json record = Json::parse(line, nullptr, /*allow_exceptions=*/false);
    if (!record.is_object()) {
      return BadInput(
          "%s: not a whole JSON object. JSONL has one on each line; repair or remove "
          "this one.",
          lines_.where());
    }
    const auto text = record.find(corpus_.text_field);
    if (text == record.end()) {
      std::vector<std::string> fields;
      for (const auto& item : record.items()) fields.push_back(item.key());
      return BadInput("%s: no field \"%s\" among: %s. Name the right one with --text-field.",
                      lines_.where(), corpus_.text_field, absl::StrJoin(fields, ", "));
    }
    if (!text->is_string()) {
      return BadInput(
          "%s: \"%s\" is %s, not a string. Remove the record, or name another field "
          "with --text-field.",
          lines_.where(), corpus_.text_field, text->type_name());
    }
    for (std::string_view paragraph :
         absl::StrSplit(text->get_ref<const std::string&>(), absl::ByAnyChar("\r\n"))) {
      paragraph = absl::StripAsciiWhitespace(paragraph);
      if (!paragraph.empty()) RETURN_IF_ERROR(Emit(paragraph));
    }
    CloseDocument();
    return absl::OkStatus();
  }

  const Corpus& corpus_;
  const LineReader& lines_;
  const ParagraphSink& sink_;
  CorpusSummary& summary_;
  Format format_ = Format::kUnknown;
  bool document_has_text_ = false;
  bool inside_wiki_document_ = false;
};

absl::Status AddFiles(const Path& input, std::vector<Path>& files) {
  if (!IsFolder(input)) {
    if (!Exists(input)) return BadInput("%s does not exist. Check the path.", input.string());
    files.push_back(input);
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::vector<Path> entries, ListFolder(input));
  for (const Path& entry : entries) {
    if (!entry.filename().string().starts_with(".")) RETURN_IF_ERROR(AddFiles(entry, files));
  }
  return absl::OkStatus();
}

int64_t SizeIfKnown(const Path& file) {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(file, error);
  return error ? 0 : static_cast<int64_t>(size);
}

}  // namespace

absl::StatusOr<std::vector<Path>> ListCorpusFiles(const Corpus& corpus) {
  std::vector<Path> files;
  for (const Path& input : corpus.inputs) {
    const size_t before = files.size();
    RETURN_IF_ERROR(AddFiles(input, files));
    if (files.size() == before) return BadInput("the folder %s holds no files", input.string());
  }
  std::set<Path> seen;
  for (const Path& file : files) {
    if (seen.insert(Absolute(file)).second) continue;
    return BadInput("%s is given twice. Name each file once, for training or held out.",
                    file.string());
  }
  return files;
}

absl::Status CheckOutsideCorpus(const Path& out, const Corpus& corpus) {
  for (const Path& input : corpus.inputs) {
    if (!Absolute(out).string().starts_with((Absolute(input) / "").string())) continue;
    return BadInput("%s is inside the corpus %s, and would be read as text. Choose another --out.",
                    out.string(), input.string());
  }
  return absl::OkStatus();
}

absl::StatusOr<CorpusSummary> ReadCorpus(const Corpus& corpus, std::string_view activity,
                                         const ParagraphSink& sink) {
  ASSIGN_OR_RETURN(const std::vector<Path> files, ListCorpusFiles(corpus));
  int64_t total_bytes = 0;
  for (const Path& file : files) total_bytes += SizeIfKnown(file);

  bool found_text = false;
  const ParagraphSink noting_sink = [&](std::string_view text, bool starts_document) {
    found_text = true;
    return sink(text, starts_document);
  };
  CorpusSummary summary;
  int64_t finished_bytes = 0;
  for (const Path& file : files) {
    ASSIGN_OR_RETURN(LineReader lines, LineReader::Open(file));
    FileParser parser(corpus, lines, noting_sink, summary);
    for (int64_t count = 0;; ++count) {
      ASSIGN_OR_RETURN(const bool more, lines.Next());
      if (!more) break;
      RETURN_IF_ERROR(parser.ParseLine(file));
      if (count % 1024 != 0) continue;
      ShowProgress(absl::StrFormat("%s: %s of %s", activity,
                                   HumanBytes(finished_bytes + lines.bytes_read()),
                                   HumanBytes(total_bytes)));
    }
    RETURN_IF_ERROR(parser.Finish());
    finished_bytes += SizeIfKnown(file);
  }
  ClearProgress();
  if (!found_text) {
    const auto name = [](std::string* out, const Path& path) { *out += path.string(); };
    return BadInput("the corpus is empty: there is no text in %s",
                    absl::StrJoin(corpus.inputs, ", ", name));
  }
  return summary;
}

}  // namespace drover
