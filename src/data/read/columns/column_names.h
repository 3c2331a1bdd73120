// Recognises the names that people give to the columns of a log.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace walnut::data {

enum class Role { kUser, kItem, kValue, kTime, kEvent, kTitle };

// The ways in which a column's name can match a role, best first.
enum class NameMatch {
  kUsual,       // One of the role's usual names: `userId`, `rating`.
  kLabel,       // The column holds names in place of ids: `username`.
  kLoose,       // A usual name with a prefix, such as `ship_date`. It counts only if the cells confirm it.
  kStandIn,     // A related thing, used if no column fits better: a session for a user, an artist for an item.
  kLooseLabel,  // A label with a prefix, such as `Lineitem name`.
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

// Whether the name ends as that of an id or a code does: `category_id`, `Order No`.
bool EndsLikeId(std::string_view name);

// Whether the name is of a time other than an event's, such as `birth_date`.
bool NamesAnotherTime(std::string_view name);

// Whether a cell is a common type of event, such as `view` or `add_to_cart`.
bool IsEventWord(std::string_view cell);

// Returns the role that an id's spelling gives away: `u17` and an email address are users, and `sku-9` and an ASIN are
// items.
std::optional<Role> RoleOfId(std::string_view id);

}  // namespace walnut::data
