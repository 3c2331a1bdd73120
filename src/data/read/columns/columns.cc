#include "data/read/columns/columns.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <set>
#include <unordered_map>
#include <utility>

#include "core/errors.h"
#include "data/ids.h"
#include "data/read/columns/column_names.h"
#include "data/read/columns/time_of_day.h"
#include "data/read/text/text.h"
#include "data/read/values/dates.h"
#include "data/read/values/numbers.h"
#include "data/read/values/times.h"

namespace walnut::data {
namespace {

constexpr std::array kLogRoles = {Role::kUser, Role::kItem, Role::kTime, Role::kValue, Role::kEvent};

std::string_view Name(Role role) {
  return std::to_array<std::string_view>({"user", "item", "value", "time", "event", "title"})[static_cast<int>(role)];
}

// Whether at least half of the sample's first cells pass the test, not counting missing ones.
bool Mostly(const Column& column, bool (*test)(std::string_view)) {
  constexpr int kEnough = 100;
  int cells = 0;
  int passed = 0;
  for (const std::string& cell : column.sample) {
    if (IsMissing(cell)) continue;
    passed += test(cell);
    if (++cells == kEnough) break;
  }
  return cells > 0 && 2 * passed >= cells;
}

double MissingShare(const Column& column) {
  const auto missing = std::ranges::count_if(column.sample, IsMissing);
  return static_cast<double>(missing) / static_cast<double>(std::max<size_t>(column.sample.size(), 1));
}

bool HoldsDates(const Column& column) { return column.type == CellType::kTime || Mostly(column, IsDate); }
bool HoldsTimes(const Column& column) { return HoldsDates(column) || Mostly(column, IsLikelyEpoch); }
bool HoldsNumbers(const Column& column) { return column.type != CellType::kTime && Mostly(column, IsNumber); }

// Whether the column holds the times of day for the dates just before it. Without a header, it could be mistaken for
// ids or event types.
bool IsTimeOfDay(const Layout& layout, size_t column) {
  return column > 0 && IsTimeOfDayFor(layout, column - 1, column);
}

// Whether the column holds the row numbers that pandas, R and databases write before the data.
bool IsRowIndex(const Layout& layout, size_t column) {
  const std::string plain = PlainName(layout.columns[column].name);
  return plain.empty() || plain == "unnamed" || plain == "index" || plain == "indexlevel0";
}

// `namesakes` is how many columns have this one's name, itself included.
std::string KeyOf(const Layout& layout, size_t column, int64_t namesakes) {
  const std::string& name = layout.columns[column].name;
  return !name.empty() && name != "none" && namesakes == 1 ? name : std::to_string(column + 1);
}

std::string Show(const Layout& layout, size_t index) {
  const Column& column = layout.columns[index];
  if (layout.has_header) return Quoted(column.name);
  return fmt::format("{} ({})", index + 1, Quoted(column.sample.empty() ? "" : column.sample.front()));
}

std::string ShowAll(const Layout& layout) {
  constexpr size_t kShown = 30;
  std::string list;
  for (size_t i = 0; i < std::min(layout.columns.size(), kShown); ++i)
    list.append(i > 0 ? ", " : "").append(Show(layout, i));
  return fmt::format("Its columns are {}{}", list, layout.columns.size() > kShown ? ", ..." : "");
}

size_t GivenColumn(const Layout& layout, std::string_view role, std::string_view name) {
  const std::optional<size_t> column = FindColumn(layout, name);
  if (!column) {
    throw InvalidArgument("{} has no column {} to take as the {}. {}", layout.name, Quoted(name), role,
                          ShowAll(layout));
  }
  const std::string& found = layout.columns[*column].name;
  if (found == name && std::ranges::count(layout.columns, found, &Column::name) > 1) {
    throw InvalidArgument("{} has several columns called {}. Give the {}'s column as a position from 1", layout.name,
                          Quoted(name), role);
  }
  return *column;
}

struct Candidate {
  NameFit fit;
  size_t column;

  auto operator<=>(const Candidate&) const = default;
};

// Returns the columns whose names fit a role, the best first.
std::vector<Candidate> Candidates(const Layout& layout, Role role) {
  std::vector<Candidate> candidates;
  for (size_t i = 0; layout.has_header && i < layout.columns.size(); ++i) {
    const std::optional<NameFit> fit = FitName(layout.columns[i].name, role);
    if (fit && layout.columns[i].type != CellType::kOther) candidates.push_back({*fit, i});
  }
  std::ranges::sort(candidates);
  return candidates;
}

class LogChooser {
 public:
  LogChooser(const Layout& layout, const ReadOptions& options) : layout_(layout), settled_(options) {
    Give(Role::kUser, options.user_column);
    Give(Role::kItem, options.item_column);
    Give(Role::kValue, options.value_column);
    Give(Role::kTime, options.time_column);
    Give(Role::kEvent, options.event_column);
    if (!options.session_column.empty() && options.session_column != "none") {
      session_ = GivenColumn(layout, "session", options.session_column);
    }
  }

  // With `ids_only`, the other roles are found only so that their columns are not taken for ids.
  LogColumns Choose(bool ids_only) && {
    ids_only_ = ids_only;
    const bool has_given_ids = chosen(Role::kUser) && chosen(Role::kItem);
    const bool has_useful_names = std::ranges::count_if(kLogRoles, [&](Role role) { return ChooseByName(role); }) > 0;
    if (!layout_.has_header || (!has_useful_names && !has_given_ids)) {
      ChooseByContent(has_given_ids);
    } else {
      if (!chosen(Role::kUser) && session_ && !IsTaken(*session_)) chosen(Role::kUser) = session_;
      ChooseIdsByPosition();
      if (IsOpen(Role::kTime)) ChooseTypedTime();
    }
    return {.user = *chosen(Role::kUser),
            .item = *chosen(Role::kItem),
            .value = chosen(Role::kValue),
            .time = chosen(Role::kTime),
            .event = chosen(Role::kEvent),
            .session = session_,
            .notes = std::move(notes_),
            .settled = std::move(settled_)};
  }

 private:
  std::optional<size_t>& chosen(Role role) { return chosen_[static_cast<size_t>(role)]; }
  bool IsOpen(Role role) { return !chosen(role) && !turned_off_.contains(role); }
  bool IsTaken(size_t column) const { return std::ranges::find(chosen_, column) != chosen_.end(); }
  static bool IsId(Role role) { return role == Role::kUser || role == Role::kItem; }

  void Give(Role role, std::string_view name) {
    if (name.empty()) return;
    if (name == "none" && !IsId(role)) {
      turned_off_.insert(role);
      return;
    }
    const size_t column = GivenColumn(layout_, Name(role), name);
    if (IsTaken(column)) {
      throw InvalidArgument("{}: --{}-column and another flag both name the column {}", layout_.name, Name(role),
                            Show(layout_, column));
    }
    chosen(role) = column;
  }

  // Returns whether the name of an id column was found.
  bool ChooseByName(Role role) {
    if (!IsOpen(role)) return false;
    std::vector<Candidate> candidates = Candidates(layout_, role);
    std::erase_if(candidates, [&](const Candidate& candidate) {
      return IsTaken(candidate.column) || (candidate.column == session_ && role != Role::kUser);
    });
    if (!IsId(role)) KeepPlausible(role, candidates);
    if (candidates.empty()) return false;
    if (role == Role::kUser) PreferFullSessions(candidates);
    if (candidates.size() > 1 && candidates[0].fit == candidates[1].fit && role != Role::kEvent &&
        (IsId(role) || !ids_only_)) {
      throw InvalidArgument("{}: the {} could be {} or {}. Choose with --{}-column", layout_.name, Name(role),
                            Show(layout_, candidates[0].column), Show(layout_, candidates[1].column), Name(role));
    }
    chosen(role) = candidates[0].column;
    return IsId(role);
  }

  // Removes the candidates whose cells do not suit the role. One with a usual name is kept anyway if no other suits, so
  // that reading it gives an error that shows what is wrong.
  void KeepPlausible(Role role, std::vector<Candidate>& candidates) {
    if (candidates.empty()) return;
    const Candidate best = candidates.front();
    // Beside a column of dates, small numbers called "time" are durations or times of day.
    const bool has_clock =
        role == Role::kTime && std::ranges::any_of(candidates, [&](const Candidate& candidate) {
          return candidate.fit.match == NameMatch::kUsual && HoldsTimes(layout_.columns[candidate.column]);
        });
    const auto fits = [&](const Candidate& candidate) {
      const Column& column = layout_.columns[candidate.column];
      if (role != Role::kTime) return role == Role::kEvent || HoldsNumbers(column);
      const bool may_count = candidate.fit.match == NameMatch::kUsual && PlainName(column.name) != "day" && !has_clock;
      return HoldsTimes(column) || (may_count && HoldsNumbers(column));
    };
    const bool any_fits = std::ranges::any_of(candidates, fits);
    std::erase_if(candidates, [&](const Candidate& candidate) {
      const Column& column = layout_.columns[candidate.column];
      const bool is_empty =
          MissingShare(column) == 1 &&
          std::ranges::none_of(column.sample, [](const std::string& cell) { return SameIgnoringCase(cell, "nan"); });
      const bool is_usual = candidate.fit.match == NameMatch::kUsual && candidate.fit.rank < 3;
      return !fits(candidate) && (any_fits || is_empty || !is_usual);
    });
    if (candidates.empty() && best.fit.match == NameMatch::kUsual && !ids_only_) {
      notes_.push_back(fmt::format("{0} is not used, because its first rows hold no {1}s (--{1}-column chooses)",
                                   Show(layout_, best.column), Name(role)));
    }
    if (role == Role::kValue && (candidates.empty() ? best.fit.match == NameMatch::kUsual : candidates[0] != best)) {
      settled_.value_column = candidates.empty() ? "none" : ColumnKey(layout_, candidates[0].column);
    }
    if (role == Role::kTime && !candidates.empty() && candidates[0] != best) {
      settled_.time_column = ColumnKey(layout_, candidates[0].column);
    }
  }

  // Takes the session as the user if the user column is mostly empty, as on a site where few visitors sign in.
  void PreferFullSessions(std::vector<Candidate>& candidates) {
    const auto is_session = [&](const Candidate& candidate) {
      return PlainName(layout_.columns[candidate.column].name).find("session") != std::string::npos;
    };
    if (candidates.size() == 1 || std::ranges::none_of(candidates, is_session)) return;
    const auto session = std::ranges::find_if(candidates, [&](const Candidate& candidate) {
      return is_session(candidate) && MissingShare(layout_.columns[candidate.column]) < 0.1;
    });
    if (session != candidates.end() && MissingShare(layout_.columns[candidates[0].column]) > 0.5) {
      notes_.push_back(fmt::format("the user is {}, because {} is mostly empty (--user-column chooses)",
                                   Show(layout_, session->column), Show(layout_, candidates[0].column)));
      candidates = {Candidate(*session)};
    }
    settled_.user_column = ColumnKey(layout_, candidates[0].column);
  }

  // If a data frame has exactly one column of timestamps, that is the time, whatever its name.
  void ChooseTypedTime() {
    const auto is_time = [](const Column& column) { return column.type == CellType::kTime; };
    const size_t column = std::ranges::find_if(layout_.columns, is_time) - layout_.columns.begin();
    if (std::ranges::count_if(layout_.columns, is_time) == 1 && !IsTaken(column)) chosen(Role::kTime) = column;
  }

  // Takes the first column as the user and the second as the item, not counting row numbers and times.
  void ChooseIdsByPosition() {
    std::vector<size_t> places;
    for (size_t i = 0; i < layout_.columns.size(); ++i) {
      const bool is_row_id = i == 0 && layout_.columns.size() > 2 && PlainName(layout_.columns[0].name) == "id";
      const bool is_other =
          chosen(Role::kTime) == i || (!layout_.has_header && (chosen(Role::kValue) == i || chosen(Role::kEvent) == i));
      const bool is_time = HoldsDates(layout_.columns[i]) || IsTimeOfDay(layout_, i);
      if (!IsRowIndex(layout_, i) && !is_row_id && !is_other && !is_time) places.push_back(i);
    }
    if (session_ && places.size() > 2) std::erase(places, *session_);
    if (!layout_.has_header && places.size() > 1 &&
        (chosen(Role::kItem) == places[0] || chosen(Role::kUser) == places[1])) {
      std::swap(places[0], places[1]);
    }
    for (const Role role : {Role::kUser, Role::kItem}) {
      if (chosen(role)) continue;
      const size_t place = role == Role::kUser ? 0 : 1;
      if (place >= places.size() || IsTaken(places[place]) || !CouldBeIds(layout_.columns[places[place]])) {
        throw InvalidArgument("{} has no {} column that is plain to see. {}. Name one with --{}-column{}", layout_.name,
                              Name(role), ShowAll(layout_), Name(role), OtherMend());
      }
      chosen(role) = places[place];
      if (layout_.has_header) {
        notes_.push_back(fmt::format("the {} is {} by its position (--{}-column chooses)", Name(role),
                                     Show(layout_, places[place]), Name(role)));
      }
    }
  }

  std::string_view OtherMend() const {
    if (layout_.format.find("JSON") != std::string::npos)
      return ", or write one object for each event, in no other object";
    return layout_.columns.size() == 1 && !layout_.delimiter.empty() ? ", or give the --delimiter" : "";
  }

  static bool CouldBeIds(const Column& column) {
    const auto is_fraction = [](std::string_view cell) {
      return cell.find_first_of(".,") != std::string_view::npos && IsNumber(cell) && !IsWholeNumber(cell);
    };
    return column.type != CellType::kOther && !Mostly(column, is_fraction);
  }

  // Besides its ids, a table without useful names may have one column each of times, numbers and words.
  void ChooseByContent(bool has_given_ids) {
    ChooseIdsByPosition();
    std::array<std::vector<size_t>, kLogRoles.size()> found;
    for (size_t i = 0; i < layout_.columns.size(); ++i) {
      const Column& column = layout_.columns[i];
      if (IsTaken(i) || i == session_ || IsRowIndex(layout_, i) || IsTimeOfDay(layout_, i)) continue;
      if (MissingShare(column) == 1 || column.type == CellType::kOther) continue;
      const Role role = HoldsTimes(column) ? Role::kTime : HoldsNumbers(column) ? Role::kValue : Role::kEvent;
      found[static_cast<size_t>(role)].push_back(i);
    }
    for (const Role role : {Role::kTime, Role::kValue, Role::kEvent}) {
      const std::vector<size_t>& columns = found[static_cast<size_t>(role)];
      if (IsOpen(role) && columns.size() == 1) chosen(role) = columns[0];
      if (IsOpen(role) && columns.size() > 1 && role != Role::kEvent && !has_given_ids) throw InDoubt();
    }
    const bool time_may_be_first = IsOpen(Role::kTime) && (chosen(Role::kValue) || chosen(Role::kEvent)) &&
                                   Rises(layout_.columns[*chosen(Role::kUser)]);
    if (time_may_be_first && !has_given_ids) throw InDoubt();
  }

  // Whether the column could be the timestamps of a log that is sorted by time.
  static bool Rises(const Column& column) {
    const std::set<std::string_view> distinct(column.sample.begin(), column.sample.end());
    return column.sample.size() > 2 && HoldsTimes(column) && std::ranges::is_sorted(column.sample) &&
           2 * distinct.size() > column.sample.size();
  }

  Error InDoubt() const {
    return InvalidArgument(
        "{}: it is not clear which column is which. {}. Choose with --user-column and --item-column, and if there are "
        "such, --value-column and --time-column",
        layout_.name, ShowAll(layout_));
  }

  const Layout& layout_;
  ReadOptions settled_;
  bool ids_only_ = false;
  std::array<std::optional<size_t>, kLogRoles.size()> chosen_;
  std::optional<size_t> session_;
  std::set<Role> turned_off_;
  std::vector<std::string> notes_;
};

size_t ChooseItemId(const Layout& layout, const ReadOptions& options) {
  if (!options.item_column.empty()) return GivenColumn(layout, Name(Role::kItem), options.item_column);
  std::vector<Candidate> candidates = Candidates(layout, Role::kItem);
  if (const std::optional<size_t> id = layout.has_header ? FindColumn(layout, "id") : std::nullopt) {
    candidates.push_back({{.match = NameMatch::kUsual, .rank = 5}, *id});
  }
  // If two names fit equally well, such as `isbn` and `asin`, the earlier column is the key.
  const auto best = std::ranges::min_element(candidates);
  if (best != candidates.end() && best->fit.match == NameMatch::kUsual) return best->column;
  return layout.columns.size() > 1 && IsRowIndex(layout, 0) ? 1 : 0;
}

}  // namespace

LogColumns ChooseLogColumns(const Layout& layout, const ReadOptions& options) {
  LogColumns columns = LogChooser(layout, options).Choose(false);
  if ((!options.event_weights.empty() || !options.hide_events.empty()) && !columns.event) {
    throw InvalidArgument("{} needs a column of events, and {} shows none. {}. Name one with --event-column",
                          options.event_weights.empty() ? "--hide-events" : "--event-weights", layout.name,
                          ShowAll(layout));
  }
  return columns;
}

LogColumns ChoosePairColumns(const Layout& layout, const ReadOptions& options) {
  return LogChooser(layout, {.user_column = options.user_column, .item_column = options.item_column}).Choose(true);
}

ItemColumns ChooseItemColumns(const Layout& layout, const ReadOptions& options) {
  ItemColumns columns = {.id = ChooseItemId(layout, options)};
  for (const Candidate& candidate : Candidates(layout, Role::kTitle)) {
    if (!columns.title && candidate.column != columns.id) columns.title = candidate.column;
  }
  for (size_t i = 0; !layout.has_header && !columns.title && i < layout.columns.size(); ++i) {
    const Column& column = layout.columns[i];
    if (i != columns.id && MissingShare(column) < 1 && !HoldsNumbers(column) && !HoldsDates(column)) columns.title = i;
  }
  return columns;
}

std::optional<size_t> FindColumn(const Layout& layout, std::string_view name) {
  const auto exact = std::ranges::find(layout.columns, name, &Column::name);
  if (exact != layout.columns.end()) return exact - layout.columns.begin();
  size_t position = 0;
  if (const auto [end, error] = std::from_chars(name.begin(), name.end(), position); end == name.end()) {
    return position >= 1 && position <= layout.columns.size() ? std::optional(position - 1) : std::nullopt;
  }
  const std::string plain = PlainName(name);
  const auto alike = std::ranges::find(layout.columns, plain, [](const Column& c) { return PlainName(c.name); });
  if (plain.empty() || alike == layout.columns.end()) return std::nullopt;
  return alike - layout.columns.begin();
}

std::string ColumnKey(const Layout& layout, size_t column) {
  return KeyOf(layout, column, std::ranges::count(layout.columns, layout.columns[column].name, &Column::name));
}

std::vector<std::string> ColumnKeys(const Layout& layout) {
  std::unordered_map<std::string_view, int64_t> namesakes;
  for (const Column& column : layout.columns) ++namesakes[column.name];
  std::vector<std::string> keys;
  keys.reserve(layout.columns.size());
  for (const Column& column : layout.columns) keys.push_back(KeyOf(layout, keys.size(), namesakes[column.name]));
  return keys;
}

}  // namespace walnut::data
