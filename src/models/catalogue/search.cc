#include "models/catalogue/search.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <sstream>
#include <string>
#include <tuple>

#include "core/progress.h"
#include "data/read/text/text.h"

namespace walnut::models {
namespace {

bool ContainsWord(std::string_view text, std::string_view word) {
  return !std::ranges::search(text, word, {}, data::ToLower, data::ToLower).empty();
}

}  // namespace

ItemMatches SearchCatalogue(const AttributeIndex& catalogue, std::span<const float> popularity, std::string_view text,
                            int64_t n) {
  const data::Ids& items = catalogue.items();
  std::istringstream stream{std::string(text)};
  const std::set<std::string> words(std::istream_iterator<std::string>(stream), {});

  std::vector<std::tuple<bool, float, int32_t>> matches;  // The least is the best.
  for (int32_t row = 0; row < items.size(); ++row) {
    if (row % 1024 == 0) CheckCancelled();
    const std::string_view id = items.Key(row);
    const std::string_view title = words.empty() ? "" : catalogue.Title(row);
    const auto is_found = [&](const std::string& word) { return ContainsWord(title, word) || ContainsWord(id, word); };
    if (!std::ranges::all_of(words, is_found)) continue;
    const bool is_exact = !words.empty() && (id == text || data::SameIgnoringCase(title, text));
    matches.emplace_back(!is_exact, -popularity[row], row);
  }
  ItemMatches found = {.count = std::ssize(matches)};
  const int64_t listed = std::min(found.count, n);
  std::ranges::partial_sort(matches, matches.begin() + listed);
  for (const auto& [is_inexact, unpopularity, row] : std::span(matches).first(listed)) found.best.push_back(row);
  return found;
}

}  // namespace walnut::models
