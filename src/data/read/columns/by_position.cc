// Chooses the columns that no name points to. The user comes before the item, unless the contents speak against that.
#include <algorithm>
#include <utility>

#include "core/errors.h"
#include "data/read/columns/by_contents.h"
#include "data/read/columns/choice.h"

namespace walnut::data {
namespace {

using Places = std::vector<size_t>;

// Returns the columns among which the user comes first and the item second. Row numbers and dates do not count.
Places PlacesForIds(const Choice& choice) {
  const Layout& layout = choice.layout;
  Places places;
  for (size_t i = 0; i < choice.width(); ++i) {
    const bool is_row_id = i == 0 && choice.width() > 2 && PlainName(layout.columns[0].name) == "id";
    const bool is_unordered = !layout.has_header || !layout.columns[i].aliases.empty();  // As the keys in a list are.
    const bool is_other =
        choice[Role::kTime] == i || (is_unordered && (choice[Role::kValue] == i || choice[Role::kEvent] == i));
    const bool is_time = choice.profiles[i].dates || choice.IsTimeOfDay(i);
    if (!IsRowIndex(layout, i) && !is_row_id && !is_other && !is_time) places.push_back(i);
  }
  if (choice.result.session && places.size() > 2) std::erase(places, *choice.result.session);
  if (choice.result.basket && places.size() > 2) std::erase(places, *choice.result.basket);
  if (!layout.has_header && places.size() > 1 &&
      (choice[Role::kItem] == places[0] || choice[Role::kUser] == places[1])) {
    std::swap(places[0], places[1]);
  }
  return places;
}

Error NoPlainColumn(Role role, const Layout& layout) {
  const bool is_json = layout.format.find("JSON") != std::string::npos;
  const bool is_unsplit = layout.columns.size() == 1 && !layout.delimiter.empty();
  return InvalidArgument("{0} has no {1} column that is plain to see. {2}. Name one with --{1}-column{3}", layout.name,
                         RoleName(role), ShowAllColumns(layout),
                         is_json      ? ", or write one object for each event"
                         : is_unsplit ? ", or give the --delimiter"
                                      : "");
}

Error InDoubt(const Layout& layout) {
  return InvalidArgument(
      "{}: it is not clear which column is which. {}. Choose with --user-column and --item-column, and if there are "
      "such, --value-column and --time-column",
      layout.name, ShowAllColumns(layout));
}

class PositionChooser {
 public:
  explicit PositionChooser(Choice& choice) : choice_(choice), profiles_(choice.profiles) {
    for (const Role role : {Role::kUser, Role::kItem}) {
      if (!choice[role]) open_.push_back(role);
    }
  }

  void Choose(bool chooses_rest) {
    ChooseIds();
    if (chooses_rest) ChooseRest();
    if (open_.empty()) return;
    if (choice_.layout.has_header || !choice_.ids_only) NoteIds();
    if (!choice_.ids_only) QuestionIds();
  }

 private:
  size_t user() const { return *choice_[Role::kUser]; }
  size_t item() const { return *choice_[Role::kItem]; }

  std::optional<Flaw> FlawOf(Role role) const {
    return choice_.FindFlaw(role, *choice_[role], role == Role::kItem ? std::optional(user()) : std::nullopt);
  }

  void ChooseIds() {
    const Places places = PlacesForIds(choice_);
    for (const Role role : open_) {
      const size_t place = role == Role::kUser ? 0 : 1;
      if (place >= places.size() || choice_.IsTaken(places[place])) throw NoPlainColumn(role, choice_.layout);
      choice_[role] = places[place];
    }
    const auto is_flawed = [&](Role role) { return FlawOf(role).value_or(Flaw()).is_sure; };
    if (const auto flawed = std::ranges::find_if(open_, is_flawed); flawed != open_.end()) Replace(*flawed, places);
    if (open_.size() == 2 && !choice_.options.is_later_log) Weigh(places);
    for (const Role role : open_) {
      const size_t column = *choice_[role];
      if (profiles_[column].fractions || choice_.layout.columns[column].type == CellType::kOther) {
        throw NoPlainColumn(role, choice_.layout);
      }
    }
    if (open_.size() == 2) SwapIfSpeltSo();
  }

  // Moves the open ids on to the first columns that look like ids, if there are enough of those.
  void Replace(Role flawed, const Places& places) {
    const std::string reason = fmt::format("{} {}", choice_.Show(*choice_[flawed]), FlawOf(flawed)->reason);
    const std::pair before(user(), item());
    for (const Role role : open_) choice_[role].reset();
    for (const Role role : open_) {
      const auto found = std::ranges::find_if(places, [&](size_t column) {
        const bool was_id = column == before.first || column == before.second;
        return !choice_.IsTaken(column) && (was_id || !profiles_[column].is_scale()) &&
               choice_.LooksLikeIds(role, column, choice_[OtherId(role)]);
      });
      if (found == places.end()) {
        choice_[Role::kUser] = before.first;
        choice_[Role::kItem] = before.second;
        return;
      }
      choice_[role] = *found;
    }
    passed_over_ = reason;
    for (const Role role : open_) choice_.Settle(role);
  }

  // Lets the columns' dependence on each other confirm or move the ids. Throws if it leaves two readings.
  void Weigh(const Places& places) {
    const std::vector<IdReading> best = BestReadings(choice_, places);
    if (best.empty()) return;
    const auto is_placed = [&](const IdReading& ids) { return ids.user == user() && ids.item == item(); };
    if (best.size() > 1) {
      // Spare text costs the usual reading nothing, whereas spare numbers would have to be the value or not.
      const auto has_numbers = [&](size_t column) {
        return choice_.IsSpare(column) && profiles_[column].numbers && !profiles_[column].is_measure() &&
               !profiles_[column].times;
      };
      if (std::ranges::any_of(best, is_placed) && std::ranges::none_of(places, has_numbers)) return;
      throw InvalidArgument(
          "{}: the user and the item could be {} and {}, or {} and {}. Choose with --user-column and --item-column",
          choice_.layout.name, choice_.Show(best[0].user), choice_.Show(best[0].item), choice_.Show(best[1].user),
          choice_.Show(best[1].item));
    }
    details_ = best[0].details;
    if (is_placed(best[0])) return;
    choice_[Role::kUser] = best[0].user;
    choice_[Role::kItem] = best[0].item;
    for (const Role role : open_) choice_.Settle(role);
    is_by_contents_ = true;
  }

  bool IsDetail(size_t column) const { return std::ranges::count(details_, column) > 0; }

  void SwapIfSpeltSo() {
    const std::optional<Role> first = SpeltRole(choice_.layout.columns[user()]);
    const std::optional<Role> second = SpeltRole(choice_.layout.columns[item()]);
    if (first == second || first == Role::kUser || second == Role::kItem || !profiles_[user()].is_telling()) return;
    if (profiles_[user()].row_numbers) return;
    std::swap(choice_[Role::kUser], choice_[Role::kItem]);
    for (const Role role : open_) choice_.Settle(role);
    is_swapped_ = true;
  }

  // Whether a column of numbers holds codes, such as the ids of categories, and so cannot be the value.
  bool IsCode(size_t column) const {
    const Profile& cells = profiles_[column];
    if (!cells.is_telling() || choice_.options.is_later_log) return false;
    if (cells.is_constant()) {
      return choice_.MayDeclineValue() && (cells.least == 0 || (choice_.layout.is_whole && cells.least > 5));
    }
    const bool is_far_from_zero = !cells.fractions && cells.least >= 1000 && cells.greatest < 10 * cells.least;
    return IsDetail(column) || cells.padded || is_far_from_zero || (cells.row_numbers && !cells.is_scale()) ||
           EndsLikeId(choice_.layout.columns[column].name) || IsPropertyOf(profiles_[item()], cells) ||
           (!cells.is_scale() && IsPropertyOf(profiles_[user()], cells));
  }

  // Besides its ids, a table without useful names may have one column each of times, amounts and words.
  void ChooseRest() {
    Places times;
    Places numbers;
    Places words;
    for (size_t i = 0; i < choice_.width(); ++i) {
      if (choice_.IsSpare(i)) (profiles_[i].times ? times : profiles_[i].numbers ? numbers : words).push_back(i);
    }
    const size_t found_times = times.size();
    std::erase_if(times, [&](size_t column) {  // A barcode can pass for a time since 1970.
      return !profiles_[column].dates && !choice_.options.is_later_log &&
             IsPropertyOf(profiles_[item()], profiles_[column]);
    });
    Take(Role::kTime, times, times.size() < found_times);
    if (choice_.IsOpen(Role::kValue)) ChooseValue(numbers);
    if (words.size() > 1) std::erase_if(words, [&](size_t column) { return !profiles_[column].event_words; });
    if (choice_.IsOpen(Role::kEvent) && words.size() == 1) choice_[Role::kEvent] = words[0];

    const Profile& users = profiles_[user()];
    const bool time_may_be_first = choice_.IsOpen(Role::kTime) && (choice_[Role::kValue] || choice_[Role::kEvent]) &&
                                   users.rows() > 2 && users.times && 2 * users.distinct > users.rows() &&
                                   IsInTimeOrder(choice_.layout.columns[user()]);
    if (time_may_be_first && !open_.empty()) throw InDoubt(choice_.layout);
  }

  void ChooseValue(const Places& numbers) {
    Places amounts;
    Places codes;
    for (const size_t column : numbers) {
      const bool is_sparse = profiles_[column].is_often_missing() && choice_.MayDeclineValue();
      if (IsCode(column)) {
        codes.push_back(column);
      } else if (!is_sparse || !choice_.options.event_weights.empty()) {
        amounts.push_back(column);
      }
    }
    Take(Role::kValue, amounts, amounts.size() < numbers.size());
    choice_.result.declines_value = !choice_[Role::kValue] && amounts.size() < numbers.size();
    if (codes.empty() || choice_[Role::kValue] || choice_.ids_only) return;
    choice_.result.notes.push_back(
        fmt::format("there is no value, because {} seems to hold codes (--value-column chooses)", choice_.Show(codes)));
  }

  // Gives an open role the only column that fits it. `was_narrowed` says that contents have ruled out others.
  void Take(Role role, const Places& fitting, bool was_narrowed) {
    if (!choice_.IsOpen(role)) return;
    if (fitting.size() > 1 && !open_.empty()) throw InDoubt(choice_.layout);
    if (fitting.size() == 1) choice_[role] = fitting[0];
    if (was_narrowed) choice_.Settle(role);
  }

  void NoteIds() {
    std::string note;
    for (const Role role : open_) {
      note += fmt::format("{}the {} is {}", note.empty() ? "" : " and ", RoleName(role), choice_.Show(*choice_[role]));
    }
    note += is_swapped_ ? " by the spelling of their ids" : is_by_contents_ ? " by their cells" : " by position";
    if (!passed_over_.empty() && !is_by_contents_) note += ", since " + passed_over_;
    choice_.result.notes.push_back(fmt::format("{} ({} choose{})", note, Flags(), open_.size() == 1 ? "s" : ""));
  }

  std::string Flags() const {
    return open_.size() == 2 ? "--user-column and --item-column" : fmt::format("--{}-column", RoleName(open_[0]));
  }

  // Whether a column that is not an id could be one just as well.
  bool IsRival(size_t column) const {
    const Profile& cells = profiles_[column];
    const bool is_guessed_value = column == choice_[Role::kValue] && choice_.options.value_column.empty() &&
                                  !FitName(choice_.layout.columns[column].name, Role::kValue);
    const bool is_guessed_event = column == choice_[Role::kEvent] && choice_.options.event_column.empty() &&
                                  !FitName(choice_.layout.columns[column].name, Role::kEvent);
    if (IsDetail(column) || (!choice_.IsSpare(column) && !is_guessed_value && !is_guessed_event)) return false;
    if (!cells.is_telling() || cells.distinct < 3 || cells.times || cells.fractions || cells.prose) return false;
    if (cells.row_numbers || cells.event_words || cells.is_handful() || cells.is_scale()) return false;
    if (AreAlike(cells, profiles_[user()]) || AreAlike(cells, profiles_[item()])) return false;
    return !cells.is_measure() || FlawOf(Role::kUser) || FlawOf(Role::kItem) ||
           IsPropertyOf(cells, profiles_[item()]) || IsPropertyOf(cells, profiles_[user()]);
  }

  // Returns a clause that says why the ids may be wrong, or an empty string.
  std::string Doubt() const {
    if (is_swapped_ || (is_by_contents_ && item() < user())) return "the item comes first, which is unusual";
    if (choice_.options.is_later_log) return "";
    Places rivals;
    for (size_t column = 0; column < choice_.width(); ++column) {
      if (IsRival(column)) rivals.push_back(column);
    }
    for (const Role role : open_) {
      const std::optional<Flaw> flaw = FlawOf(role);
      // The items are probably in the lists, as in a log of impressions, and no choice of columns would read them.
      if (flaw && flaw->is_sure && std::ranges::any_of(profiles_, &Profile::lists)) throw InDoubt(choice_.layout);
      if (!flaw || (rivals.empty() && !profiles_[*choice_[role]].event_words)) continue;
      return fmt::format("{} {}{}", choice_.Show(*choice_[role]), flaw->reason,
                         rivals.empty() ? "" : fmt::format(", and {} could hold ids", choice_.Show(rivals)));
    }
    if (!rivals.empty()) return fmt::format("{} could hold ids too", choice_.Show(rivals));
    const auto is_grouped = [](const Profile& ids) { return ids.runs == ids.distinct && 2 * ids.runs <= ids.filled; };
    const bool is_by_item = profiles_[item()].is_telling() && is_grouped(profiles_[item()]) &&
                            profiles_[item()].distinct > 1 && !is_grouped(profiles_[user()]);
    return open_.size() == 2 && is_by_item ? "the rows are grouped by the item, as most logs are by the user" : "";
  }

  void QuestionIds() {
    const std::string doubt = Doubt();
    if (doubt.empty()) return;
    choice_.result.warnings.push_back(
        fmt::format("Walnut took {} as the user and {} as the item, but {}. Confirm or correct that with {}.",
                    choice_.Show(user()), choice_.Show(item()), doubt, Flags()));
  }

  Choice& choice_;
  const std::vector<Profile>& profiles_;
  std::vector<Role> open_;   // The ids that neither a flag nor a name has given.
  std::string passed_over_;  // Why the ids are not in their usual places.
  Places details_;           // The columns that hold the user's sessions or the item's categories.
  bool is_by_contents_ = false;
  bool is_swapped_ = false;
};

}  // namespace

void ChooseByPosition(bool chooses_rest, Choice& choice) { PositionChooser(choice).Choose(chooses_rest); }

}  // namespace walnut::data
