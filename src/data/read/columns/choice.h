// The state of choosing one log's columns, and the steps that change it.
#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "data/read/columns/columns.h"
#include "data/read/columns/profile.h"

namespace walnut::data {

// A reason why a column's cells do not suit the user or the item.
struct Flaw {
  std::string_view reason;  // Completes the sentence "the column ...".

  // The first rows of a sorted log may have one user, or no item twice. A flaw that could arise in this way is sure
  // only if the sample is the whole log. Only a sure flaw overrules a name or a position.
  bool is_sure = false;
};

class Choice {
 public:
  // Takes the columns that the options give. With `only_ids`, the other roles are found only so that their columns are
  // not taken for ids.
  Choice(const Layout& table, const ReadOptions& given, bool only_ids);

  std::optional<size_t>& operator[](Role role) { return chosen_[static_cast<size_t>(role)]; }
  std::optional<size_t> operator[](Role role) const { return chosen_[static_cast<size_t>(role)]; }

  size_t width() const { return profiles.size(); }
  bool IsOpen(Role role) const { return !(*this)[role] && !turned_off_.contains(role); }
  bool IsTaken(size_t column) const;

  // Whether the column has no role, and holds something that could have one.
  bool IsSpare(size_t column) const;

  // Whether the column holds the times of day for the dates just before it.
  bool IsTimeOfDay(size_t column) const;

  // Whether a column that is often empty may be left unused. Ratings that the caller needs may not.
  bool MayDeclineValue() const;

  // Judges a column as the user or the item. `other` is the column of the other id, if that is known.
  std::optional<Flaw> FindFlaw(Role role, size_t column, std::optional<size_t> other) const;

  // Whether the column could replace a flawed one, although nothing but its contents speaks for it.
  bool LooksLikeIds(Role role, size_t column, std::optional<size_t> other) const;

  // Returns the spare column that would do best as the user or the item, if any would do.
  std::optional<size_t> FindBetter(Role role) const;

  // Records the role's column in the options for later logs.
  void Settle(Role role);

  std::string Show(size_t column) const { return ShowColumn(layout, column); }
  std::string Show(const std::vector<size_t>& columns) const;

  const Layout& layout;
  const ReadOptions& options;
  const bool ids_only;
  const std::vector<Profile> profiles;
  LogColumns result;  // All but the roles' columns.

 private:
  void Give(Role role);
  std::optional<Flaw> FindFlawBeside(Role role, const Profile& column, const Profile& other) const;

  std::array<std::optional<size_t>, 5> chosen_;
  std::set<Role> turned_off_;
  size_t time_columns_ = 0;
};

inline bool IsId(Role role) { return role == Role::kUser || role == Role::kItem; }
inline Role OtherId(Role role) { return role == Role::kUser ? Role::kItem : Role::kUser; }
std::string_view RoleName(Role role);

// Gives an open role the column whose name fits best, unless the cells speak against it. Returns whether it found one.
bool ChooseByName(Role role, Choice& choice);

// Warns of named columns whose cells fit their roles badly. The user and the item must have been chosen.
void QuestionNames(Choice& choice);

// Finds the ids that are still open by their positions. With `chooses_rest`, it also finds the time, the value and the
// event by their contents.
void ChooseByPosition(bool chooses_rest, Choice& choice);

}  // namespace walnut::data
