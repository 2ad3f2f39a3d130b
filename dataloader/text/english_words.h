// The English abbreviations and common words that the sentence splitter consults.
#pragma once

#include <cstdint>
#include <string_view>

namespace drover {

// The kinds of abbreviation, which differ in whether their full stop can also end a sentence.
enum class Abbreviation : uint8_t {
  kNone,
  kTitle,      // Never ends a sentence: "Mr.", "vs.".
  kPrefix,     // Usually comes before a name or a number: "Fig.", "Jan.", an initial.
  kSuffix,     // Can be inside a name or at its end: "Co.", "Jr.", "U.S.".
  kTime,       // "a.m." or "p.m.", which a day or a time zone can follow.
  kFinal,      // Usually ends a sentence when a capital follows: "etc.", "Ltd.".
  kAlsoAWord,  // Is an abbreviation only before a number: "No.", "Art.".
};

// Returns the kind of `word`, which is given without its full stop. Letter case matters.
Abbreviation AbbreviationKind(std::string_view word);

// Returns whether `text` begins with a capitalized word that often starts a sentence and is rarely
// part of a name, such as "The", "She" or "However".
bool BeginsWithSentenceStarter(std::string_view text);

// Returns whether `word` can follow a time of day, as "Monday", "Eastern" and "GMT" can.
bool IsDayOrTimeZone(std::string_view word);

// These ignore letter case.
bool IsPreposition(std::string_view word);
bool IsNumberedNoun(std::string_view word);  // A noun that takes a number or a letter: "page".

// These return the ASCII letters at the start or the end of `text`, which may be none.
std::string_view LeadingWord(std::string_view text);
std::string_view TrailingWord(std::string_view text);

// Returns the word before the last word of `text`, or "" unless one space separates the two.
std::string_view SecondLastWord(std::string_view text);

}  // namespace drover
