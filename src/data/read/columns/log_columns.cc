// Takes the steps of choosing a log's columns in their order, and says what was left unused.
#include <algorithm>
#include <utility>

#include "core/errors.h"
#include "data/read/columns/choice.h"
#include "data/read/columns/columns.h"

namespace walnut::data {
namespace {

// Returns the spare columns of times. Ids can pass for times since 1970, so a name that ends as an id's does not count.
std::vector<size_t> SpareTimes(const Choice& choice) {
  std::vector<size_t> columns;
  for (size_t column = 0; column < choice.width(); ++column) {
    const Profile& cells = choice.profiles[column];
    if (!cells.times || !choice.IsSpare(column)) continue;
    const std::string& name = choice.layout.columns[column].name;
    if (cells.dates || !(EndsLikeId(name) || FitName(name, Role::kItem))) columns.push_back(column);
  }
  return columns;
}

// Whether a column of times says when the events happened, and not when an item came out or a user was born.
bool TimesTheEvents(size_t column, const Choice& choice) {
  const Profile& cells = choice.profiles[column];
  if (cells.filled < cells.rows() || NamesAnotherTime(choice.layout.columns[column].name)) return false;
  if (IsInTimeOrder(choice.layout.columns[column])) return cells.dates || cells.distinct > 1;
  return !IsPropertyOf(choice.profiles[*choice[Role::kItem]], cells) &&
         !IsPropertyOf(choice.profiles[*choice[Role::kUser]], cells) && (cells.dates || cells.is_telling());
}

// Takes the only column of times, whatever its name.
void ChooseUnnamedTime(Choice& choice) {
  std::vector<size_t> columns = SpareTimes(choice);
  const auto is_typed = [](const Column& column) { return column.type == CellType::kTime; };
  const auto typed = std::ranges::find_if(columns, [&](size_t i) { return is_typed(choice.layout.columns[i]); });
  if (typed != columns.end() && std::ranges::count_if(choice.layout.columns, is_typed) == 1 &&
      !choice.profiles[*typed].is_often_missing()) {
    choice[Role::kTime] = *typed;
    return;
  }
  if (columns.empty()) return;
  std::erase_if(columns, [&](size_t column) { return !TimesTheEvents(column, choice); });
  if (columns.size() == 1) choice[Role::kTime] = columns[0];
  choice.Settle(Role::kTime);
  if (columns.size() != 1) return;
  choice.result.time_is_unnamed = true;
  choice.result.notes.push_back(
      fmt::format("the time is {}, because it holds times (--time-column chooses)", choice.Show(columns[0])));
}

bool CouldCount(size_t column, const Choice& choice) {
  const Profile& cells = choice.profiles[column];
  const std::string& name = choice.layout.columns[column].name;
  if (!cells.numbers || cells.times || cells.padded || cells.distinct < 2 || cells.line_numbers) return false;
  if (cells.is_often_missing() || cells.least >= 1000 || !choice.IsSpare(column)) return false;
  return !EndsLikeId(name) && !FitName(name, Role::kUser) && !FitName(name, Role::kItem) &&
         !IsPropertyOf(choice.profiles[*choice[Role::kItem]], cells) &&
         !IsPropertyOf(choice.profiles[*choice[Role::kUser]], cells);
}

void NoteUnused(Choice& choice) {
  if (const std::vector<size_t> times = SpareTimes(choice); choice.IsOpen(Role::kTime) && !times.empty()) {
    choice.result.notes.push_back(
        fmt::format("the times in {} are not used (--time-column chooses)", choice.Show(times)));
  }
  std::vector<size_t> counts;
  for (size_t column = 0; choice.IsOpen(Role::kValue) && column < choice.width(); ++column) {
    if (CouldCount(column, choice)) counts.push_back(column);
  }
  if (counts.empty() || (choice.result.declines_value && !choice.layout.has_header)) return;
  choice.result.notes.push_back(fmt::format(
      "the numbers in {} are not used, so each row counts 1 (--value-column chooses)", choice.Show(counts)));
}

ColumnAdvice Advise(const Choice& choice) {
  const auto show = [&](std::optional<size_t> column) { return column ? choice.Show(*column) : ""; };
  const std::vector<size_t> times = SpareTimes(choice);
  const auto full = std::ranges::find_if(times, [&](size_t i) { return !choice.profiles[i].is_often_missing(); });
  return {.user = {show(choice[Role::kUser]), show(choice.FindBetter(Role::kUser))},
          .item = {show(choice[Role::kItem]), show(choice.FindBetter(Role::kItem))},
          .value = {show(choice[Role::kValue]), ""},
          .time = {show(choice[Role::kTime]), full == times.end() ? "" : show(*full)},
          .checks_shape = !choice.options.is_later_log};
}

// A list of orders without their customers still says what goes together. A model that was trained on one remembers
// the column. Any other has real users, among whom orders must not be mixed.
void TakeBasketsForUsers(Choice& choice) {
  const std::optional<size_t> basket = choice.result.basket;
  if (!basket || choice.IsTaken(*basket)) return;
  if (choice.options.is_later_log) {
    throw InvalidArgument("{} has no column that is named as the user. {}. Name one with --user-column",
                          choice.layout.name, ShowAllColumns(choice.layout));
  }
  choice[Role::kUser] = basket;
  choice.Settle(Role::kUser);
  choice.result.notes.emplace_back("no column is named as the user, so each basket is one (--user-column chooses)");
}

LogColumns ChooseRoles(const Layout& layout, const ReadOptions& options, bool ids_only) {
  Choice choice(layout, options, ids_only);
  const bool has_given_ids = choice[Role::kUser] && choice[Role::kItem];
  bool has_useful_names = false;
  for (const Role role : {Role::kUser, Role::kItem, Role::kTime, Role::kValue, Role::kEvent}) {
    has_useful_names |= ChooseByName(role, choice) && IsId(role);
  }
  const bool trusts_names = layout.has_header && (has_useful_names || has_given_ids);
  const std::optional<size_t> session = choice.result.session;
  if (trusts_names && !choice[Role::kUser] && session && !choice.IsTaken(*session)) choice[Role::kUser] = session;
  if (trusts_names && !choice[Role::kUser]) TakeBasketsForUsers(choice);
  ChooseByPosition(!trusts_names, choice);
  if (!ids_only) {
    if (trusts_names && choice.IsOpen(Role::kTime)) ChooseUnnamedTime(choice);
    if (trusts_names) QuestionNames(choice);
    NoteUnused(choice);
    choice.result.advice = Advise(choice);
  }
  LogColumns columns = std::move(choice.result);
  columns.user = *choice[Role::kUser];
  columns.item = *choice[Role::kItem];
  columns.value = choice[Role::kValue];
  columns.time = choice[Role::kTime];
  columns.event = choice[Role::kEvent];
  return columns;
}

}  // namespace

LogColumns ChooseLogColumns(const Layout& layout, const ReadOptions& options) {
  LogColumns columns = ChooseRoles(layout, options, false);
  if (columns.basket == columns.item) {
    throw InvalidArgument("{}: {} cannot be both the basket and the item. Check --basket-column and --item-column",
                          layout.name, ShowColumn(layout, columns.item));
  }
  if ((!options.event_weights.empty() || !options.hide_events.empty()) && !columns.event) {
    throw InvalidArgument("{} needs a column of events, and {} shows none. {}. Name one with --event-column",
                          options.event_weights.empty() ? "--hide-events" : "--event-weights", layout.name,
                          ShowAllColumns(layout));
  }
  return columns;
}

LogColumns ChoosePairColumns(const Layout& layout, const ReadOptions& options) {
  return ChooseRoles(
      layout, {.user_column = options.user_column, .item_column = options.item_column, .is_later_log = true}, true);
}

}  // namespace walnut::data
