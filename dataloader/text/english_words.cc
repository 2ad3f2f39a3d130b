#include "dataloader/text/english_words.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

using WordSet = absl::flat_hash_set<std::string_view>;

constexpr std::pair<Abbreviation, std::string_view> kAbbreviations[] = {
    {Abbreviation::kTitle,
     "Adm Brig Capt Cdr Cf Cmdr Col Cpl Dr Drs Fr Gen Gov Hon Insp Lieut Lt MR MRS Maj Messrs Mlle "
     "Mme Mr Mrs Ms Msgr Mt Mx Pres Prof Pvt Rep Rev Rt Sen Sgt Supt cf viz vs"},
    {Abbreviation::kPrefix,
     "Apr Aug Ch Dec Eq Eqs Feb Fig Figs Ft Jan Nos Nov Nr Oct Op Ph Sec Sep Sept Ste Vol Vols "
     "approx ca ch eq fl pp vol vols"},
    {Abbreviation::kSuffix, "Assn Ave Bros Co Corp Dept Jr Sr St Univ al"},
    {Abbreviation::kFinal,
     "Blvd Esq Inc Ltd Rd co corp dept ed eds esp etc ft hr hrs inc incl lb lbs ltd oz sq st yd"},
    {Abbreviation::kAlsoAWord,
     "Apt Art Chap Ex Ext Jul Jun Mar No Para Pt Ref Rs Sect Tab Tel art chap est ext fig figs max "
     "min no nos nr op para pg pop pt ref sec tel"},
};

constexpr std::string_view kSentenceStarters =
    "A About According Additionally After Afterwards Again All Also Although Among An And Another "
    "Any Anyone Anyway Are Around As At Because Before Being Besides Between Both But By Can "
    "Consequently Could Currently Despite Did Do Does Dr Due During Each Earlier Either Even "
    "Eventually Every Everybody Everyone Everything Few Finally Following For Fortunately From "
    "Furthermore Had Has Have Having He Hence Her Here His How However I If In Indeed Initially "
    "Instead Is It Its Just Later Let Like Many Maybe Meanwhile Moreover Most Mr Mrs Ms Much My "
    "Neither Nevertheless No Nobody None Nor Not Nothing Now Of Often On Once One Only Or "
    "Originally Other Others Otherwise Our Over Perhaps Please Several Shall She Should Similarly "
    "Since So Some Somebody Someone Something Sometimes Soon Still Subsequently Such Thank Thanks "
    "That The Their Then There Thereafter Therefore These They This Those Though Through "
    "Throughout Thus To Today Tomorrow Under Unfortunately Unless Unlike Until Upon Was We Were "
    "What Whatever When Whenever Where Whereas Whether Which While Who Whose Why With Within "
    "Without Would Yes Yesterday Yet You Your";

constexpr std::string_view kPronouns = "I he it she they we you";

constexpr std::string_view kDaysAndTimeZones =
    "Monday Tuesday Wednesday Thursday Friday Saturday Sunday Mondays Tuesdays Wednesdays "
    "Thursdays "
    "Fridays Saturdays Sundays Mon Tue Wed Thu Fri Sat Sun January February March April May June "
    "July "
    "August September October November December Jan Feb Aug Sept Oct Nov Dec Central Eastern "
    "Greenwich Mountain Pacific";

constexpr std::string_view kPrepositions =
    "about after around at before between by during for from in near of on since than to under "
    "until with within";

constexpr std::string_view kNumberedNouns =
    "annex appendix article category chapter class clause day exhibit figure grade group hepatitis "
    "item level line number option page paragraph part phase plan room rule section series stage "
    "step table type version vitamin volume war";

}  // namespace

Abbreviation AbbreviationKind(std::string_view word) {
  static const auto kKinds = [] {
    absl::flat_hash_map<std::string_view, Abbreviation> kinds;
    for (const auto& [kind, words] : kAbbreviations) {
      for (const std::string_view each : absl::StrSplit(words, ' ')) kinds[each] = kind;
    }
    return kinds;
  }();
  const auto found = kKinds.find(word);
  return found == kKinds.end() ? Abbreviation::kNone : found->second;
}

bool BeginsWithSentenceStarter(std::string_view text) {
  static const WordSet kStarters = absl::StrSplit(kSentenceStarters, ' ');
  static const WordSet kSubjects = absl::StrSplit(kPronouns, ' ');
  const std::string_view word = LeadingWord(text);
  const std::string_view rest = text.substr(word.size());
  if (word.empty() || IsLetter(FirstCharacter(rest))) return false;
  // "Don't" and "Isn't" start sentences, but "Will" and "May" are names unless a pronoun follows.
  if (rest.starts_with("'t ") || rest.starts_with("’t ")) return absl::ascii_isupper(word[0]);
  if (word == "Will" || word == "May") return kSubjects.contains(LeadingWord(Trim(rest)));
  if (!kStarters.contains(word)) return false;
  if (AbbreviationKind(word) == Abbreviation::kTitle) return true;
  // Other punctuation after the word makes it part of a name, as in "A. Lee" or "All-Stars".
  return rest.starts_with(" ") || rest.starts_with(",") || rest.starts_with("?") ||
         rest.starts_with("'") || rest.starts_with("’");
}

bool IsDayOrTimeZone(std::string_view word) {
  static const WordSet kWords = absl::StrSplit(kDaysAndTimeZones, ' ');
  return kWords.contains(word) || std::ranges::all_of(word, absl::ascii_isupper);
}

bool IsPreposition(std::string_view word) {
  static const WordSet kWords = absl::StrSplit(kPrepositions, ' ');
  return kWords.contains(absl::AsciiStrToLower(word));
}

bool IsNumberedNoun(std::string_view word) {
  static const WordSet kWords = absl::StrSplit(kNumberedNouns, ' ');
  return kWords.contains(absl::AsciiStrToLower(word));
}

std::string_view LeadingWord(std::string_view text) {
  return text.substr(0, std::ranges::find_if_not(text, absl::ascii_isalpha) - text.begin());
}

std::string_view TrailingWord(std::string_view text) {
  size_t start = text.size();
  while (start > 0 && absl::ascii_isalpha(text[start - 1])) --start;
  return text.substr(start);
}

std::string_view SecondLastWord(std::string_view text) {
  text.remove_suffix(TrailingWord(text).size());
  return text.ends_with(' ') ? TrailingWord(text.substr(0, text.size() - 1)) : "";
}

}  // namespace drover
