#include "data/read/event_sink.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/errors.h"
#include "data/event_signal.h"
#include "data/guests.h"
#include "data/read/limits.h"
#include "data/read/text/text.h"
#include "data/read/values/dates.h"
#include "data/read/values/numbers.h"
#include "data/read/values/typed_ids.h"

namespace walnut::data {
namespace {

template <typename T>
Readings<T> Under(Convention convention, const Readings<T>& readings) {
  if (convention == Convention::kUnknown) return readings;
  const std::optional<T>& reading = convention == Convention::kFirst ? readings.first : readings.second;
  return {reading, reading};
}

// Reserves room for the whole log at once if its size can be estimated, because growing in steps would hold two copies.
template <typename T>
void Reserve(Buffer<T>& column, size_t needed, double share_read) {
  constexpr double kMargin = 1.25;  // Pages that are never touched cost nothing.
  constexpr double kMaxGrowth = 64;
  const double growth = share_read > 0 ? std::clamp(kMargin / share_read, kMargin, kMaxGrowth) : 2;
  const auto wanted = static_cast<size_t>(growth * static_cast<double>(needed));
  // Once the estimate can be trusted, room that will be too small is replaced at once, while there is little to copy.
  const bool will_lack = share_read > 0 && growth < kMaxGrowth && wanted / 2 > column.capacity();
  if (needed > column.capacity() || will_lack) column.reserve(wanted);
}

bool FitsValue(double number) { return std::abs(number) <= std::numeric_limits<float>::max(); }

// The value is never -0, which would change the digest.
float ToValue(double number) { return static_cast<float>(number) + 0.0F; }

constexpr size_t kSurelyPresentBytes = 5;  // IsMissing is false for any cell of this size or more.

bool IsOddId(std::string_view id) { return IsMissing(id) || id.size() > kMaxIdBytes; }

// Copies the ids in one column of the rows, and returns whether none is odd. Their sizes alone often tell.
bool CopyPlainIds(const RowBatch& rows, size_t column, std::span<std::string_view> ids) {
  const std::string_view* const cells = rows.cells.data() + column;
  const size_t width = rows.width;
  size_t at = 0;
  size_t most_extra = 0;
  for (std::string_view& id : ids) {
    id = cells[at];
    at += width;
    most_extra = std::max(most_extra, id.size() - kSurelyPresentBytes);  // It wraps round for a shorter id.
  }
  return most_extra <= kMaxIdBytes - kSurelyPresentBytes || std::ranges::none_of(ids, IsOddId);
}

class EventSink final : public RowSink {
 public:
  EventSink(const EventRules& rules, EventColumns& columns)
      : rules_(rules),
        columns_(columns),
        has_values_(rules.values || !rules.event_weights.empty()),
        users_(columns.users),
        items_(columns.items),
        types_(columns.types) {}

  void Begin() override {
    End();
    users_.Clear();
    items_.Clear();
    values_.Clear();
    times_.Clear();
    types_.Clear();
    sessions_.clear();
    baskets_.clear();
    lines_.Clear();
    events_met_.assign(rules_.event_weights.size(), false);
  }

  void Take(const RowBatch& rows, Issues& issues) override {
    user_cells_.resize(rows.size());
    item_cells_.resize(rows.size());
    type_cells_.clear();
    const bool has_details = has_values_ || rules_.times || rules_.type || rules_.session || rules_.basket;
    const bool is_plain = !has_details && CopyPlainIds(rows, 0, user_cells_) && CopyPlainIds(rows, 1, item_cells_);
    const size_t events = is_plain ? rows.size() : TakeRows(rows, has_details, issues);
    users_.Add(std::span(user_cells_).first(events));
    items_.Add(std::span(item_cells_).first(events));
    if (rules_.type) types_.Add(type_cells_);
  }

  // Takes a batch in which every row is a plain event. Take deals with all that needs a reason or a rule.
  bool TakeTyped(TypedRows& rows) override {
    if (!rules_.event_weights.empty() || !rules_.hide_events.empty() || rules_.session || rules_.basket) return false;
    if ((rules_.times && !ReadTypedTimes(rows)) || (rules_.values && !ReadTypedValues(rows))) return false;
    if (std::ranges::any_of(typed_users_.Read(rows, 0), IsOddId)) return false;
    if (std::ranges::any_of(typed_items_.Read(rows, 1), IsOddId)) return false;
    typed_users_.AddTo(users_);
    typed_items_.AddTo(items_);
    if (rules_.type) {
      for (std::string_view& cell : typed_types_.Read(rows, *rules_.type)) cell = TypeIn(cell);
      typed_types_.AddTo(types_);
    }
    if (rules_.times) times_.values.insert(times_.values.end(), typed_times_.begin(), typed_times_.end());
    if (rules_.values) {
      values_.values.resize(values_.values.size() + rows.size());
      std::ranges::transform(typed_values_, std::span(values_.values).last(rows.size()).begin(), ToValue);
    }
    if (rules_.values || rules_.times || rules_.type) lines_.Add(rows.first_line(), static_cast<uint32_t>(rows.size()));
    return true;
  }

  void Commit(const Origin& origin) override {
    place_ = columns_.size();
    columns_.places.Add(static_cast<int64_t>(*place_), origin, std::exchange(lines_, {}));
    const size_t needed = *place_ + users_.size();
    Reserve(columns_.users.rows, needed, origin.share_read);
    Reserve(columns_.items.rows, needed, origin.share_read);
    if (has_values_) {
      Reserve(columns_.values.values(), needed, origin.share_read);
      columns_.values.values().resize(columns_.size(), 1);  // Earlier files without values count 1.
      columns_.values.Commit(values_, origin);
    }
    if (rules_.times) {
      Reserve(columns_.times.values(), needed, origin.share_read);
      columns_.times.Commit(times_, origin);
    }
    if (rules_.type) {
      Reserve(columns_.types.rows, needed, origin.share_read);
      columns_.types.rows.resize(*place_, kNoType);
      types_.Commit();
    }
    if (rules_.session) {
      Reserve(columns_.sessions, needed, origin.share_read);
      columns_.sessions.insert(columns_.sessions.end(), sessions_.begin(), sessions_.end());
    }
    if (rules_.basket) {
      Reserve(columns_.baskets, needed, origin.share_read);
      columns_.baskets.insert(columns_.baskets.end(), baskets_.begin(), baskets_.end());
    }
    users_.Commit();
    items_.Commit();
    for (size_t event = 0; event < events_met_.size(); ++event) {
      if (events_met_[event]) columns_.events_met.insert(rules_.event_weights[event].first);
    }
  }

  // Touching new pages costs more than all the rest of a commit, so the copying is done here, in parallel.
  void End() override {
    if (!place_) return;
    users_.Store(*place_);
    items_.Store(*place_);
    if (has_values_) columns_.values.Store(values_, *place_);
    if (rules_.times) columns_.times.Store(times_, *place_);
    if (rules_.type) types_.Store(*place_);
    place_.reset();
  }

 private:
  // Lists the ids of the rows that are events, takes their other cells, and returns their number.
  size_t TakeRows(const RowBatch& rows, bool has_details, Issues& issues) {
    size_t events = 0;
    for (size_t row = 0; row < rows.size(); ++row) {
      const std::span<const std::string_view> cells = rows[row];
      const bool is_guest = rules_.basket && IsMissing(cells[0]) && !IsMissing(cells[*rules_.basket]);
      if (!HasIds(is_guest ? cells[*rules_.basket] : cells[0], cells[1], rows.lines[row], issues)) continue;
      if (has_details && !TakeDetails(cells, rows.lines[row], issues)) continue;
      if (has_details) lines_.Add(rows.lines[row]);
      user_cells_[events] = is_guest ? kGuestId : cells[0];
      item_cells_[events++] = cells[1];
    }
    return events;
  }

  bool ReadTypedTimes(TypedRows& rows) {
    typed_times_.resize(rows.size());
    const auto convert = [&](int64_t& time) { return rules_.times->parser.FromUsual(time, time); };
    return rows.ReadIntegers(rules_.values ? 3 : 2, typed_times_) && std::ranges::all_of(typed_times_, convert);
  }

  bool ReadTypedValues(TypedRows& rows) {
    typed_values_.resize(rows.size());
    return rows.ReadNumbers(2, typed_values_) && std::ranges::all_of(typed_values_, FitsValue);
  }

  static bool HasIds(std::string_view user, std::string_view item, int64_t line, Issues& issues) {
    if (IsMissing(user) || IsMissing(item)) {
      issues.Skip(line, IsMissing(user) ? "no user" : "no item");
      return false;
    }
    return user.size() + item.size() <= kMaxIdBytes ||
           (CheckIdLength(user, line, issues) && CheckIdLength(item, line, issues));
  }

  // Takes every cell of a row but its ids. If the row is not an event, takes nothing and returns false.
  bool TakeDetails(std::span<const std::string_view> cells, int64_t line, Issues& issues) {
    const std::string_view value_cell = rules_.values ? cells[2] : std::string_view();
    Readings<float> value;
    if (!rules_.hide_events.empty() && IsHiddenType(rules_.hide_events, TypeIn(cells[*rules_.type]))) {
      value = {1.0F, 1.0F};  // Such a row needs no weight, and its value is never used.
    } else if (has_values_) {
      const double weight = rules_.event_weights.empty() ? 1 : WeightOf(cells[*rules_.type]);
      if (weight == 0) {
        issues.Skip(line, "event without a weight in --event-weights");
        return false;
      }
      value = ReadValue(value_cell, weight);
      if (!value.any()) {
        RejectValue(value_cell, line, issues);
        return false;
      }
    }
    if (rules_.times) {
      const std::string_view cell = cells[rules_.values ? 3 : 2];
      if (int64_t usual = 0; rules_.times->parser.ParseUsual(cell, usual)) {
        times_.values.push_back(usual);
      } else {
        const Readings<int64_t> time = Under(rules_.times->order, rules_.times->parser.Parse(cell));
        if (!time.any()) {
          RejectTime(cell, line, issues);
          return false;
        }
        times_.Add(time, line, cell);
      }
    }
    if (has_values_) values_.Add(value, line, value_cell);
    if (rules_.type) type_cells_.push_back(TypeIn(cells[*rules_.type]));
    if (rules_.session) sessions_.push_back(SessionKey(cells[*rules_.session]));
    if (rules_.basket) baskets_.push_back(SessionKey(cells[*rules_.basket]));
    return true;
  }

  static std::string_view TypeIn(std::string_view cell) {
    constexpr size_t kLongest = 256;
    cell = Trim(cell);
    return IsMissing(cell) ? "none" : cell.substr(0, kLongest);
  }

  double WeightOf(std::string_view event) {
    const auto& weights = rules_.event_weights;
    auto found = std::ranges::find_if(weights, [&](const auto& entry) { return entry.first == event; });
    if (found == weights.end()) {
      found =
          std::ranges::find_if(weights, [&](const auto& entry) { return SameIgnoringCase(entry.first, Trim(event)); });
    }
    if (found == weights.end()) return 0;
    events_met_[found - weights.begin()] = true;
    return found->second;
  }

  // "nan" does not count as absent, since it more often comes from a calculation that went wrong.
  static bool IsAbsent(std::string_view cell) { return IsMissing(Trim(cell)) && !SameIgnoringCase(Trim(cell), "nan"); }

  Readings<float> ReadValue(std::string_view cell, double weight) const {
    const auto weighted = [&](std::optional<double> number) -> std::optional<float> {
      return number && FitsValue(*number * weight) ? std::optional(ToValue(*number * weight)) : std::nullopt;
    };
    // An event such as a view has no quantity, so its weight alone is its value.
    if (!rules_.event_weights.empty() && IsAbsent(cell)) return {weighted(1), weighted(1)};
    const Readings<double> number = Under(rules_.values->mark, ParseNumber(cell));
    return {weighted(number.first), weighted(number.second)};
  }

  void RejectValue(std::string_view cell, int64_t line, Issues& issues) const {
    if (IsAbsent(cell)) return issues.Skip(line, "no value");
    issues.Malformed(line, "bad value", [&] {
      const bool has_other_mark = IsNumber(cell) && !Under(rules_.values->mark, ParseNumber(cell)).any();
      return fmt::format("{} in column {} {}. Correct it, choose another --value-column (or none)", Quoted(cell),
                         Quoted(rules_.values->column),
                         has_other_mark ? "does not fit the --decimal-mark that was given, or that the model remembers"
                                        : "is not a finite number");
    });
  }

  void RejectTime(std::string_view cell, int64_t line, Issues& issues) const {
    const bool is_mysql_null = Trim(cell).starts_with("0000-00-00");
    if (IsMissing(Trim(cell)) || is_mysql_null) return issues.Skip(line, "no time");
    issues.Malformed(line, "bad time", [&] {
      const std::string problem =
          IsNumber(cell) ? fmt::format("does not fit {} (see --time-unit)", rules_.times->parser.unit_name())
          : IsDate(cell) ? "does not fit the --date-order that was given, or that the model remembers"
          : CouldStartWithYear(cell) ? "is a date only with --date-order year-first"
                                     : "is not a time such as 2024-01-31 08:26:00";
      return fmt::format("{} in column {} {}. Correct it, choose another --time-column (or none)", Quoted(cell),
                         Quoted(rules_.times->column), problem);
    });
  }

  const EventRules& rules_;
  EventColumns& columns_;
  bool has_values_;
  IdPiece users_;
  IdPiece items_;
  IdPiece types_;
  std::vector<std::string_view> user_cells_;  // These three hold the cells of a batch's events.
  std::vector<std::string_view> item_cells_;
  std::vector<std::string_view> type_cells_;
  TypedIds typed_users_;  // These five hold the columns of a typed batch.
  TypedIds typed_items_;
  TypedIds typed_types_;
  std::vector<double> typed_values_;
  std::vector<int64_t> typed_times_;
  std::vector<uint64_t> sessions_;
  std::vector<uint64_t> baskets_;
  UndecidedPiece<float> values_;
  UndecidedPiece<int64_t> times_;
  LineRuns lines_;
  std::vector<bool> events_met_;
  std::optional<size_t> place_;  // Where a piece goes in the columns, if it is committed but not yet stored.
};

}  // namespace

std::unique_ptr<RowSink> MakeEventSink(const EventRules& rules, EventColumns& columns) {
  return std::make_unique<EventSink>(rules, columns);
}

}  // namespace walnut::data
