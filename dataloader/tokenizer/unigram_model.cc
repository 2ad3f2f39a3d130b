#include "dataloader/tokenizer/unigram_model.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/strip.h"
#include "dataloader/text/unicode.h"
#include "dataloader/tokenizer/spiece.pb.h"

namespace drover {
namespace {

// ALBERT never emits a piece such as "2006,", but splits the comma off. To get the same effect,
// such pieces are given a prohibitively low score, as they are in ALBERT's released tokenizer.json.
bool EndsInDigitAndComma(std::string_view piece) {
  return piece.size() > 1 && piece.back() == ',' && absl::ascii_isdigit(piece[piece.size() - 2]);
}

// Returns whether `piece` has a word-start mark after some other character.
bool SpansWords(std::string_view piece) {
  while (absl::ConsumePrefix(&piece, "▁")) {
  }
  return absl::StrContains(piece, "▁");
}

// Returns an error if `model` was trained with an option that changes how text is encoded.
absl::Status CheckDefaultOptions(const SpieceModel& model) {
  const SpieceModel::Trainer& trainer = model.trainer_spec();
  const SpieceModel::Normalizer& normalizer = model.normalizer_spec();
  const std::pair<bool, const char*> options[] = {
      {trainer.byte_fallback(), "byte_fallback=true"},
      {trainer.treat_whitespace_as_suffix(), "treat_whitespace_as_suffix=true"},
      {!trainer.split_by_whitespace(), "split_by_whitespace=false"},
      {!normalizer.add_dummy_prefix(), "add_dummy_prefix=false"},
      {!normalizer.remove_extra_whitespaces(), "remove_extra_whitespaces=false"},
      {!normalizer.escape_whitespaces(), "escape_whitespaces=false"}};
  for (const auto& [is_set, option] : options) {
    if (!is_set) continue;
    return BadInput(
        "it has the SentencePiece option %s, which Drover does not support. Train it without that, "
        "or make a vocabulary with `drover vocab`.",
        option);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<UnigramModel> ParseSentencePiece(std::string file) {
  SpieceModel fields;
  if (!fields.ParseFromString(file) || fields.pieces().empty()) {
    return BadInput("this is neither a SentencePiece model nor a UTF-8 vocab.txt");
  }
  if (fields.trainer_spec().model_type() != SpieceModel::Trainer::UNIGRAM) {
    return BadInput(
        "its model_type is %s, but only unigram SentencePiece models are supported. Use `drover "
        "vocab`.",
        SpieceModel::Trainer::ModelType_Name(fields.trainer_spec().model_type()));
  }
  RETURN_IF_ERROR(CheckDefaultOptions(fields));
  UnigramModel model{.character_map = fields.normalizer_spec().precompiled_charsmap(),
                     .file = std::move(file)};
  for (const SpieceModel::Piece& piece : fields.pieces()) {
    const std::string& text = piece.piece();
    if (piece.type() == SpieceModel::Piece::CONTROL || piece.type() == SpieceModel::Piece::UNUSED) {
      model.reserved_ids.push_back(static_cast<TokenId>(model.pieces.size()));
    } else if (piece.type() == SpieceModel::Piece::UNKNOWN) {
      model.unknown_piece = text;
    } else if (SpansWords(text)) {
      return BadInput(
          "its piece %s spans two words, but Drover splits text at whitespace first. Train it "
          "without that symbol, or make a vocabulary with `drover vocab`.",
          Excerpt(text));
    }
    model.pieces.push_back(text);
    model.scores.push_back(piece.score() - (EndsInDigitAndComma(text) ? 100.0 : 0.0));
  }
  return model;
}

}  // namespace drover
