#include "dataloader/formats/text_field.h"

#include <algorithm>
#include <array>
#include <functional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "common/console.h"
#include "dataloader/text/unicode.h"

namespace drover {
namespace {

constexpr auto kUsualNames =
    std::to_array<std::string_view>({"text", "article", "body", "content", "contents", "document",
                                     "paragraph", "passage", "raw_content", "sentence"});

// Returns whether `name` is that of metadata, such as an id or a URL. Such a field is not taken for
// the text, even if it is the only one.
bool DescribesDocument(std::string_view name) {
  return std::ranges::any_of(std::array{"id", "url", "title", "name", "version", "date"},
                             [&](const char* end) { return absl::EndsWithIgnoreCase(name, end); });
}

}  // namespace

bool NamesText(std::string_view name, std::string_view wanted) {
  const auto is = [&](std::string_view other) {
    return absl::EqualsIgnoreCase(absl::StripAsciiWhitespace(name), other);
  };
  return wanted.empty() ? std::ranges::any_of(kUsualNames, is) : is(wanted);
}

std::string ListFields(std::vector<std::string> names) {
  for (std::string& name : names) name = Excerpt(name);
  return names.empty() ? "none" : ShortList(names);
}

absl::StatusOr<size_t> ChooseTextField(const std::vector<std::string>& names,
                                       std::string_view wanted) {
  const std::string_view first_choice = wanted.empty() ? "text" : wanted;
  // The tests run from the strictest to the loosest, and the first that matches any name decides.
  const std::function<bool(const std::string&)> tests[] = {
      [&](const std::string& name) { return name == first_choice; },
      [&](const std::string& name) { return NamesText(name, first_choice); },
      [&](const std::string& name) { return NamesText(name, wanted); },
      [&](const std::string& name) {
        return wanted.empty() && (names.size() > 1 || !DescribesDocument(name));
      }};
  for (const auto& test : tests) {
    const auto matches = std::ranges::count_if(names, test);
    if (matches == 1) return std::ranges::find_if(names, test) - names.begin();
    if (matches > 1) {
      return BadInput("cannot tell which field holds the text: %s. Name it with --text-field.",
                      ListFields(names));
    }
  }
  return BadInput("no field %s among: %s. Name the right one with --text-field.",
                  Excerpt(first_choice), ListFields(names));
}

}  // namespace drover
