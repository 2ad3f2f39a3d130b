#include "dataloader/tokenizer/unigram_model.h"

#include "absl/strings/ascii.h"
#include "dataloader/tokenizer/spiece.pb.h"

namespace drover {
namespace {

// ALBERT never emits a piece such as "2006,", but splits the comma off. To get the same effect,
// such pieces are given a prohibitively low score, as they are in ALBERT's released tokenizer.json.
bool EndsInDigitAndComma(std::string_view piece) {
  return piece.size() > 1 && piece.back() == ',' && absl::ascii_isdigit(piece[piece.size() - 2]);
}

}  // namespace

absl::StatusOr<UnigramModel> ParseSentencePiece(std::string file) {
  SpieceModel fields;
  if (!fields.ParseFromString(file) || fields.pieces().empty()) {
    return BadInput("this is neither a SentencePiece model nor a UTF-8 vocab.txt");
  }
  if (fields.trainer_spec().model_type() != 1) {
    return BadInput("only unigram SentencePiece models are supported. Use `drover vocab`.");
  }
  UnigramModel model{.character_map = fields.normalizer_spec().precompiled_charsmap(),
                     .file = std::move(file)};
  for (const SpieceModel::Piece& piece : fields.pieces()) {
    model.pieces.push_back(piece.piece());
    model.scores.push_back(piece.score() - (EndsInDigitAndComma(piece.piece()) ? 100.0 : 0.0));
  }
  return model;
}

}  // namespace drover
