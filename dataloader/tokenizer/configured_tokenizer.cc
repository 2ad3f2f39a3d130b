#include "dataloader/tokenizer/configured_tokenizer.h"

#include "absl/strings/str_cat.h"
#include "common/checksum.h"

namespace drover {
namespace {

class ConfiguredTokenizer final : public Tokenizer {
 public:
  ConfiguredTokenizer(std::unique_ptr<Tokenizer> base, std::vector<AddedToken> added, Json kept)
      : base_(std::move(base)), added_(std::move(added)), kept_(std::move(kept)) {
    const bool split_special = kept_.value("split_special_tokens", Json()) == true;
    for (const AddedToken& token : added_) {
      if (token.special && split_special) continue;
      finder_.Add(token);
      absl::StrAppend(&found_ids_, " ", token.id);
    }
  }

  void Encode(std::string_view text, std::vector<TokenId>& ids,
              const UnknownSink& on_unknown) const override {
    while (!text.empty()) {
      const AddedTokenFinder::Match match = finder_.FindFirst(text);
      base_->Encode(text.substr(0, match.begin), ids, on_unknown);
      if (match.length > 0) ids.push_back(match.id);
      text.remove_prefix(match.begin + match.length);
    }
  }

  TokensWithOffsets EncodeWithOffsets(std::string_view text) const override {
    TokensWithOffsets tokens;
    for (std::string_view rest = text; !rest.empty();) {
      const int64_t start = rest.data() - text.data();
      const AddedTokenFinder::Match match = finder_.FindFirst(rest);
      const TokensWithOffsets before = base_->EncodeWithOffsets(rest.substr(0, match.begin));
      tokens.ids.insert(tokens.ids.end(), before.ids.begin(), before.ids.end());
      for (const Range range : before.offsets) {
        tokens.offsets.push_back({start + range.begin, start + range.end});
      }
      if (match.length > 0) {
        const int64_t begin = start + static_cast<int64_t>(match.begin);
        tokens.ids.push_back(match.id);
        tokens.offsets.push_back({begin, begin + static_cast<int64_t>(match.length)});
      }
      rest.remove_prefix(match.begin + match.length);
    }
    return tokens;
  }

  std::string Decode(std::span<const TokenId> ids) const override { return base_->Decode(ids); }

  absl::Status Save(const Path& folder) const override {
    RETURN_IF_ERROR(base_->Save(folder));
    ASSIGN_OR_RETURN(Json config, ReadJsonObject(folder / kTokenizerConfigFile));
    for (const auto& [key, value] : kept_.items()) config.emplace(key, Json(value));
    if (!added_.empty()) {
      config["added_tokens_decoder"] = AddedTokensById();
      RETURN_IF_ERROR(ListAddedTokensIn(folder / kTokenizerJsonFile));
    }
    return WriteFileAtomically(folder / kTokenizerConfigFile, Dump(config, 2) + "\n");
  }

  const Vocabulary& vocabulary() const override { return base_->vocabulary(); }

  bool truncates_left() const override { return kept_.value("truncation_side", Json()) == "left"; }

  std::string fingerprint() const override {
    if (found_ids_.empty()) return base_->fingerprint();
    return ChecksumOf(absl::StrCat(base_->fingerprint(), " added", found_ids_));
  }

 private:
  Json AddedTokensById() const {
    std::vector<std::string> ids;
    std::vector<Json> tokens;
    for (const AddedToken& token : added_) {
      ids.push_back(std::to_string(token.id));
      tokens.push_back(DescribeAddedToken(token));
    }
    return MakeJsonObject(ids, std::move(tokens));
  }

  // Appends the added tokens to those of the tokenizer.json `file`, if `base_` has written one.
  absl::Status ListAddedTokensIn(const Path& file) const {
    if (!Exists(file)) return absl::OkStatus();
    ASSIGN_OR_RETURN(Json json, ReadJsonObject(file));
    for (const AddedToken& token : added_) {
      json["added_tokens"].emplace_back(DescribeAddedToken(token))["id"] = token.id;
    }
    return WriteFileAtomically(file, Dump(json) + "\n");
  }

  std::unique_ptr<Tokenizer> base_;
  std::vector<AddedToken> added_;
  Json kept_;
  AddedTokenFinder finder_;
  std::string found_ids_;  // The ids of the tokens in `finder_`, as text for the fingerprint.
};

}  // namespace

std::unique_ptr<Tokenizer> MakeConfiguredTokenizer(std::unique_ptr<Tokenizer> base,
                                                   std::vector<AddedToken> added, Json kept) {
  return std::make_unique<ConfiguredTokenizer>(std::move(base), std::move(added), std::move(kept));
}

}  // namespace drover
