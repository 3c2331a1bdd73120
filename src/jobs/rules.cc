#include "jobs/rules.h"

#include <fmt/format.h>

#include <optional>
#include <string>

#include "jobs/options.h"
#include "jobs/parse.h"
#include "models/catalogue/conditions.h"
#include "models/retrieval/filter.h"

namespace walnut::jobs {
namespace {

// Returns the whole number that follows the last `mark`, and cuts both off the text.
std::optional<int64_t> TakeLastInteger(std::string_view& text, char mark, int64_t least, int64_t most) {
  const size_t position = text.rfind(mark);
  if (position == 0 || position == std::string_view::npos) return std::nullopt;
  std::string_view digits = text.substr(position + 1);
  if (digits.starts_with('+')) digits.remove_prefix(1);
  text = text.substr(0, position);
  try {
    return ParseInteger(digits, least, most);
  } catch (const UsageError&) {
    return std::nullopt;
  }
}

}  // namespace

Condition ParseCondition(std::string_view text) {
  if (std::optional<Condition> condition = models::ReadCondition(text)) return *std::move(condition);
  throw UsageError("COLUMN=VALUE, such as genres=Comedy, a comparison such as price<20, or same:COLUMN");
}

Cap ParseCap(std::string_view text) {
  const std::optional<int64_t> most = TakeLastInteger(text, '=', 1, std::numeric_limits<int32_t>::max());
  if (!most) throw UsageError("COLUMN=N with an N of at least 1, such as brand=2");
  return {std::string(text), *most};
}

Boost ParseBoost(std::string_view text) {
  const std::optional<int64_t> places = TakeLastInteger(text, ':', -models::kMostPlaces, models::kMostPlaces);
  if (const std::optional<Condition> condition = models::ReadCondition(text); condition && places) {
    return {*condition, *places};
  }
  throw UsageError(fmt::format("CONDITION:PLACES with -{0} to {0} places, such as brand=acme:3", models::kMostPlaces));
}

Feature ParseFeature(std::string_view text) {
  const size_t equals = text.find('=');
  if (equals == 0 || equals == std::string_view::npos) throw UsageError("COLUMN=VALUE, such as age=31");
  return {std::string(text.substr(0, equals)), std::string(text.substr(equals + 1))};
}

bool HasRules(const ListOptions& options) {
  return options.only || !options.exclude.empty() || !options.where.empty() || options.only_cold || options.only_seen ||
         !options.pin.empty() || !options.max_per.empty() || !options.boost.empty() || options.offset > 0;
}

}  // namespace walnut::jobs
