#include "data/read/columns/choice.h"

#include <algorithm>

#include "core/errors.h"
#include "data/read/columns/time_of_day.h"

namespace walnut::data {
namespace {

constexpr size_t kLongSample = 1000;

std::string ReadOptions::* OptionOf(Role role) {
  return std::array{&ReadOptions::user_column, &ReadOptions::item_column, &ReadOptions::value_column,
                    &ReadOptions::time_column, &ReadOptions::event_column}[static_cast<size_t>(role)];
}

// Whether the numbers go on counting only while the user stays the same, as the lines of one order do.
bool CountsWithinUsers(const Profile& numbers, const Profile& users) {
  size_t starts = 0;
  size_t crossings = 0;
  for (size_t row = 1; row < numbers.rows(); ++row) {
    if (users.codes[row] == users.codes[row - 1]) continue;
    ++(numbers.codes[row] == numbers.first_line ? starts : crossings);
  }
  return starts > 10 * crossings;
}

}  // namespace

std::string_view RoleName(Role role) {
  return std::to_array<std::string_view>({"user", "item", "value", "time", "event", "title"})[static_cast<int>(role)];
}

Choice::Choice(const Layout& table, const ReadOptions& given, bool only_ids)
    : layout(table),
      options(given),
      ids_only(only_ids),
      profiles(table.columns.begin(), table.columns.end()),
      result{.settled = given},
      time_columns_(std::ranges::count(profiles, true, &Profile::times)) {
  for (const Role role : {Role::kUser, Role::kItem, Role::kValue, Role::kTime, Role::kEvent}) Give(role);
  if (!options.session_column.empty() && options.session_column != "none") {
    result.session = GivenColumn(layout, "session", options.session_column);
  }
  if (!options.basket_column.empty() && options.basket_column != "none") {
    if (options.is_later_log && !FindColumn(layout, options.basket_column)) {
      throw InvalidArgument(
          "{} has no column {} to take as the basket. {}. Name another with --basket-column, or read the log without "
          "baskets and guests by --basket-column none",
          layout.name, Quoted(options.basket_column), ShowAllColumns(layout));
    }
    result.basket = GivenColumn(layout, "basket", options.basket_column);
  }
}

void Choice::Give(Role role) {
  const std::string& name = options.*OptionOf(role);
  if (name.empty()) return;
  if (name == "none" && !IsId(role)) {
    turned_off_.insert(role);
    return;
  }
  const size_t column = GivenColumn(layout, RoleName(role), name);
  if (IsTaken(column)) {
    throw InvalidArgument("{}: --{}-column and another flag both name {}", layout.name, RoleName(role), Show(column));
  }
  (*this)[role] = column;
}

bool Choice::IsTaken(size_t column) const { return std::ranges::find(chosen_, column) != chosen_.end(); }

bool Choice::IsSpare(size_t column) const {
  return !IsTaken(column) && column != result.session && column != result.basket && profiles[column].filled > 0 &&
         layout.columns[column].type != CellType::kOther && !IsRowIndex(layout, column) && !IsTimeOfDay(column);
}

bool Choice::IsTimeOfDay(size_t column) const { return column > 0 && IsTimeOfDayFor(layout, column - 1, column); }

bool Choice::MayDeclineValue() const {
  return !options.is_later_log && options.may_drop_values && !options.min_value && options.hide_events.empty();
}

std::optional<Flaw> Choice::FindFlaw(Role role, size_t column, std::optional<size_t> other) const {
  const Profile& cells = profiles[column];
  if (cells.rows() < kTellingRows) return std::nullopt;
  if (cells.event_words && cells.distinct > 1) return Flaw{"holds types of events", role == Role::kUser};
  if (options.is_later_log) return std::nullopt;  // A day's events, or a test set, may be of any shape.
  if (cells.filled == 0) return Flaw{"is empty", layout.is_whole};
  if (!cells.is_telling()) return std::nullopt;
  if (cells.is_constant()) return Flaw{"has only one value", layout.is_whole};
  if (cells.lists) return Flaw{"holds lists", false};
  if (cells.dates || (cells.times && !layout.has_header && time_columns_ == 1)) {
    const bool rises = 2 * cells.distinct > cells.filled && IsInTimeOrder(layout.columns[column]);
    return Flaw{"holds times", cells.dates || cells.digit_dates || rises};
  }
  if (cells.row_numbers) return Flaw{"numbers the rows", layout.is_whole || cells.rows() >= kLongSample};
  if (role == Role::kUser && cells.distinct == cells.filled) return Flaw{"has no value twice", layout.is_whole};
  if (other) {
    if (const std::optional<Flaw> flaw = FindFlawBeside(role, cells, profiles[*other])) return flaw;
  }
  if (cells.is_handful()) return Flaw{"has only a handful of values", false};
  return std::nullopt;
}

std::optional<Flaw> Choice::FindFlawBeside(Role role, const Profile& column, const Profile& other) const {
  if (role == Role::kUser) {
    return IsPropertyOf(other, column) ? std::optional(Flaw{"has one value for each item", false}) : std::nullopt;
  }
  if (other.distinct < 3) return std::nullopt;
  if (column.line_numbers && CountsWithinUsers(column, other)) return Flaw{"numbers the lines of each order", true};
  const Dependence on_user(other, column);
  if (on_user.holds() && on_user.telling >= 3) return Flaw{"has one value for each user", layout.is_whole};
  if (!IsShared(column, other)) return Flaw{"has no value that two users share", layout.is_whole};
  return std::nullopt;
}

bool Choice::LooksLikeIds(Role role, size_t column, std::optional<size_t> other) const {
  const Profile& cells = profiles[column];
  if (!cells.is_telling() || cells.is_often_missing() || cells.fractions || cells.prose) return false;
  return !FindFlaw(role, column, other) && (role == Role::kUser || !other || IsShared(cells, profiles[*other]));
}

std::optional<size_t> Choice::FindBetter(Role role) const {
  const std::optional<size_t> other = (*this)[OtherId(role)];
  for (const Candidate& candidate : Candidates(layout, role)) {
    const size_t column = candidate.column;
    if (IsSpare(column) && !profiles[column].is_often_missing() && !FindFlaw(role, column, other)) return column;
  }
  for (size_t column = 0; column < width(); ++column) {
    const bool is_amount = profiles[column].is_measure() || profiles[column].times;
    if (!is_amount && IsSpare(column) && LooksLikeIds(role, column, other)) return column;
  }
  return std::nullopt;
}

void Choice::Settle(Role role) {
  const std::optional<size_t> column = (*this)[role];
  result.settled.*OptionOf(role) = column ? ColumnKey(layout, *column) : "none";
}

std::string Choice::Show(const std::vector<size_t>& columns) const {
  constexpr size_t kShown = 5;
  std::string list;
  for (size_t i = 0; i < std::min(columns.size(), kShown); ++i) list.append(i > 0 ? ", " : "").append(Show(columns[i]));
  return columns.size() > kShown ? list + ", ..." : list;
}

}  // namespace walnut::data
