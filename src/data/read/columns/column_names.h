// Recognises the names that people give to the columns of a log.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace walnut::data {

enum class Role { kUser, kItem, kValue, kTime, kEvent, kTitle };

// The ways in which a column's name can match a role, best first.
enum class NameMatch {
  kUsual,    // One of the role's usual names: `userId`, `rating`.
  kLabel,    // The column holds names in place of ids: `username`.
  kLoose,    // A usual name with a prefix, such as `ship_date`. It counts only if the cells confirm it.
  kStandIn,  // A related thing, used if no column fits better: a session for a user, an artist for an item.
};

// How well a column's name fits a role. The fit that compares lower is the better one.
struct NameFit {
  NameMatch match = NameMatch::kUsual;
  int rank = 0;

  auto operator<=>(const NameFit&) const = default;
};

// Returns how well the name fits the role, or nothing if it does not fit at all.
std::optional<NameFit> FitName(std::string_view name, Role role);

// Returns the name in lower case, without punctuation, a unit in brackets or a type. `User ID` and `user_id:token` both
// give "userid".
std::string PlainName(std::string_view name);

// These help to tell a header from data. A known name is plausible in a header. A sure name is also very unlikely to be
// data.
bool IsKnownName(std::string_view name);
bool IsSurelyName(std::string_view name);

}  // namespace walnut::data
