#include "dataloader/text/scripts.h"

#include <algorithm>
#include <array>

#include "dataloader/text/unicode.h"

namespace drover {
namespace {

struct Block {
  char32_t first;
  std::string_view script;
  bool spaceless = false;
};

// Sorted by code point. Each block ends where the next begins.
constexpr auto kBlocks = std::to_array<Block>({
    {0x0000, "Latin"},      {0x0370, "Greek"},         {0x0400, "Cyrillic"},
    {0x0530, "Armenian"},   {0x0590, "Hebrew"},        {0x0600, "Arabic"},
    {0x0700, "other"},      {0x0750, "Arabic"},        {0x0780, "other"},
    {0x0870, "Arabic"},     {0x0900, "Devanagari"},    {0x0980, "Bengali"},
    {0x0A00, "Gurmukhi"},   {0x0A80, "Gujarati"},      {0x0B00, "Odia"},
    {0x0B80, "Tamil"},      {0x0C00, "Telugu"},        {0x0C80, "Kannada"},
    {0x0D00, "Malayalam"},  {0x0D80, "Sinhala"},       {0x0E00, "Thai", true},
    {0x0E80, "Lao", true},  {0x0F00, "Tibetan", true}, {0x1000, "Myanmar", true},
    {0x10A0, "Georgian"},   {0x1100, "Hangul"},        {0x1200, "Ethiopic"},
    {0x13A0, "other"},      {0x1780, "Khmer", true},   {0x1800, "other"},
    {0x1E00, "Latin"},      {0x1F00, "Greek"},         {0x2000, "other"},
    {0x2E80, "Han", true},  {0x3040, "Kana", true},    {0x3100, "other", true},
    {0x3130, "Hangul"},     {0x3190, "other", true},   {0x3400, "Han", true},
    {0xA000, "other"},      {0xAC00, "Hangul"},        {0xD800, "other"},
    {0xF900, "Han", true},  {0xFB00, "other"},         {0xFB50, "Arabic"},
    {0xFE00, "other"},      {0xFE70, "Arabic"},        {0xFF00, "Latin", true},
    {0xFF61, "Kana", true}, {0xFFA0, "other"},         {0x20000, "Han", true},
    {0x40000, "other"},
});

const Block& BlockOf(char32_t character) {
  return *(std::ranges::upper_bound(kBlocks, character, {}, &Block::first) - 1);
}

}  // namespace

std::string_view ScriptOf(char32_t character) {
  return IsLetter(character) || IsMark(character) ? BlockOf(character).script : "symbols";
}

bool IsSpaceless(char32_t character) { return BlockOf(character).spaceless; }

}  // namespace drover
