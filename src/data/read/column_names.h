// What people call the columns of a log.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace walnut::data {

enum class Role { kUser, kItem, kValue, kTime, kEvent, kTitle };

// How well a name fits a role. The lower is the better.
struct NameFit {
  enum class Kind {
    kUsual,    // `userId`, `rating`
    kLabel,    // A name in place of an id: `username`
    kLoose,    // A usual name with more before it, which only the cells can confirm: `ship_date`
    kStandIn,  // What serves when there is no better: a session for a user, an artist for an item
  };

  Kind kind = Kind::kUsual;
  int rank = 0;

  auto operator<=>(const NameFit&) const = default;
};

std::optional<NameFit> FitName(std::string_view name, Role role);

// In lower case, without punctuation, a unit in brackets or a type: "userid" for `User ID` and `user_id:token`.
std::string PlainName(std::string_view name);

// Whether a header could well hold this, and whether data hardly could.
bool IsKnownName(std::string_view name);
bool IsSurelyName(std::string_view name);

}  // namespace walnut::data
