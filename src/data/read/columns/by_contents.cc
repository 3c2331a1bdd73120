// Each reading gets a point for everything that would be unusual about the log if it were right, and the fewest win.
#include "data/read/columns/by_contents.h"

#include <algorithm>
#include <span>
#include <utility>

namespace walnut::data {
namespace {

constexpr size_t kRowsToWeigh = 30;
constexpr size_t kMostContenders = 8;

// Whether values repeat often, and nearly always on neighbouring rows.
bool ComesInRuns(const Profile& cells) {
  return 10 * cells.distinct <= 7 * cells.filled && 10 * (cells.runs - cells.distinct) <= cells.filled - cells.distinct;
}

bool LooksLikeStars(const Profile& cells) {
  return cells.is_scale() && cells.distinct <= 6 && cells.filled >= 8 * cells.distinct && !ComesInRuns(cells);
}

// A column that nearly always has the same value would follow from any other.
bool Decides(const Profile& key, const Profile& column) {
  const Dependence dependence(key, column);
  return dependence.holds() && dependence.telling >= 5 && 4 * dependence.telling >= dependence.repeats;
}

class ReadingJudge {
 public:
  ReadingJudge(const Choice& choice, const std::vector<size_t>& places)
      : choice_(choice), profiles_(choice.profiles), placed_{*choice[Role::kUser], *choice[Role::kItem]} {
    const auto is_no_id = [&](size_t column) { return IsClock(column) || LooksLikeStars(profiles_[column]); };
    const auto is_unclear = [&](size_t column) { return !is_no_id(column) && !CouldHoldIds(column); };
    if (is_unclear(placed_.user) || is_unclear(placed_.item)) return;
    for (const size_t column : {placed_.user, placed_.item}) {
      if (!is_no_id(column)) contenders_.push_back(column);
    }
    for (const size_t column : places) {
      const Profile& cells = profiles_[column];
      // Words are more often a title or a country. Small counts must not push out a catalogue of five items.
      const bool is_weak = cells.words || cells.is_scale() || cells.is_handful() || cells.is_often_missing() ||
                           (cells.is_measure() && LooksLikeStars(profiles_[placed_.item]));
      const auto is_twin = [&](size_t other) {
        return Decides(cells, profiles_[other]) && Decides(profiles_[other], cells);
      };
      if (contenders_.size() == kMostContenders || !choice.IsSpare(column) || !CouldHoldIds(column)) continue;
      // Of two texts such as an artist and a track, either may be meant as the item.
      const Profile& items = profiles_[placed_.item];
      const bool is_finer_text = !cells.numbers && !items.numbers && Decides(cells, items);
      if (!is_weak && !is_finer_text && std::ranges::none_of(contenders_, is_twin)) contenders_.push_back(column);
    }
    std::ranges::sort(contenders_);
  }

  std::vector<IdReading> Best() const {
    std::vector<std::pair<int, IdReading>> ranking;
    for (const size_t user : contenders_) {
      for (const size_t item : contenders_) {
        IdReading reading = {user, item};
        if (user == item || !IsPossible(reading)) continue;
        const int points = PointsOfIds(reading) + PointsOfOthers(reading);
        ranking.emplace_back(points, std::move(reading));
      }
    }
    if (ranking.empty()) return {};
    std::ranges::stable_sort(ranking, {}, &std::pair<int, IdReading>::first);
    if (ranking.size() > 1 && ranking[1].first == ranking[0].first) return {ranking[0].second, ranking[1].second};
    return {ranking[0].second};
  }

 private:
  bool IsClock(size_t column) const {
    const Profile& cells = profiles_[column];
    return cells.times && 2 * cells.distinct > cells.filled && IsInTimeOrder(choice_.layout.columns[column]);
  }

  bool CouldHoldIds(size_t column) const {
    const Profile& cells = profiles_[column];
    return cells.filled >= kRowsToWeigh && cells.distinct > 2 && !cells.row_numbers && !cells.line_numbers &&
           !cells.times && !cells.fractions && !cells.prose && !cells.lists && !cells.event_words;
  }

  bool IsPlaced(const IdReading& reading) const { return reading.user == placed_.user && reading.item == placed_.item; }

  // The start of a sparse log may have no item with two users, so only a session is ruled out for that.
  bool IsPossible(const IdReading& reading) const {
    const Profile& users = profiles_[reading.user];
    const Profile& items = profiles_[reading.item];
    if (IsPlaced(reading) && !choice_.layout.is_whole && ComesInRuns(users) && !ComesInRuns(items)) return true;
    if (users.distinct == users.filled || items.distinct == items.filled) return IsPlaced(reading);
    return !Decides(users, items) && !Decides(items, users);
  }

  int PointsOfIds(const IdReading& reading) const {
    int points = 0;
    for (const auto& [column, role] : {std::pair(reading.user, Role::kUser), std::pair(reading.item, Role::kItem)}) {
      const std::optional<Role> spelt = SpeltRole(choice_.layout.columns[column]);
      if (spelt && !(IsPlaced(reading) && *spelt != role)) points += *spelt == role ? -2 : 2;
    }
    if (IsPlaced(reading)) return points - 1;
    const bool is_placed_in_reverse = IsPlaced({reading.item, reading.user});  // That has lost a point already.
    if (reading.item < reading.user && !is_placed_in_reverse) ++points;
    return points + (ComesInRuns(profiles_[reading.item]) && !ComesInRuns(profiles_[reading.user]) ? 1 : 0);
  }

  // Also notes the reading's details.
  int PointsOfOthers(IdReading& reading) const {
    const Profile& users = profiles_[reading.user];
    const Profile& items = profiles_[reading.item];
    int points = 0;
    for (const size_t column : contenders_) {
      if (column == reading.user || column == reading.item) continue;
      const Profile& cells = profiles_[column];
      if (Decides(cells, items)) {  // NOLINT(bugprone-branch-clone): the order of the cases matters.
        points += 2;                // The item would be a category of something else in the log.
      } else if (Decides(items, cells) || (Decides(cells, users) && ComesInRuns(cells))) {
        reading.details.push_back(column);
      } else if (Decides(users, cells) || Decides(cells, users)) {
        points += 1;  // It would be a fact about the user, or sessions that are mixed with each other.
      } else if (!cells.is_measure() || column == placed_.user || column == placed_.item) {
        points += 2;  // Nothing would account for it. Ids that are numbered by popularity can pass for counts.
      }
    }
    return points;
  }

  const Choice& choice_;
  const std::vector<Profile>& profiles_;
  IdReading placed_;
  std::vector<size_t> contenders_;  // The columns that could hold ids, without second spellings of the same ones.
};

}  // namespace

std::vector<IdReading> BestReadings(const Choice& choice, const std::vector<size_t>& places) {
  return ReadingJudge(choice, places).Best();
}

std::optional<Role> SpeltRole(const Column& column) {
  const std::span first = std::span(column.sample).first(std::min<size_t>(column.sample.size(), 20));
  for (const Role role : {Role::kUser, Role::kItem}) {
    const size_t count = std::ranges::count_if(first, [&](const std::string& id) { return RoleOfId(id) == role; });
    if (2 * count > first.size()) return role;
  }
  return std::nullopt;
}

}  // namespace walnut::data
