// Chooses a log's columns by their names, as far as their contents agree.
#include <algorithm>
#include <utility>

#include "core/errors.h"
#include "data/read/columns/choice.h"
#include "data/read/text/text.h"

namespace walnut::data {
namespace {

using Ranking = std::vector<Candidate>;  // The best name comes first.

// Leaves `winner` as the only candidate.
void Overrule(Role role, Candidate winner, std::string_view reason, Ranking& ranking, Choice& choice) {
  choice.result.notes.push_back(fmt::format("the {0} is {1}, because {2} {3} (--{0}-column chooses)", RoleName(role),
                                            choice.Show(winner.column), choice.Show(ranking[0].column), reason));
  ranking = {winner};
}

bool NamesSession(const Column& column) { return PlainName(column.name).find("session") != std::string::npos; }

// Whether the rival has an id for the rows in which `best` has none: a visitor's cookie for a user who is not signed
// in, or a product's name where it has no SKU. An order is no such id, and nor is the page that shows an item.
bool FillsGaps(Role role, const Candidate& best, const Candidate& rival, const Choice& choice) {
  const Profile& sparse = choice.profiles[best.column];
  const Profile& full = choice.profiles[rival.column];
  if (sparse.missing_share() <= 0.5 || full.missing_share() >= 0.1) return false;
  if (role == Role::kUser && NamesSession(choice.layout.columns[rival.column])) return true;
  if (choice.options.is_later_log || !full.is_telling()) return false;
  if (role == Role::kItem) return rival.fit.match != NameMatch::kStandIn && Dependence(full, sparse).holds();
  const bool is_order = rival.fit.match == NameMatch::kStandIn && rival.fit.rank % 10 >= 2;
  return !is_order && !full.is_handful() && Dependence(full, sparse).holds();
}

void PreferFullIds(Role role, Ranking& ranking, Choice& choice) {
  const auto rival = std::ranges::find_if(ranking, [&](const Candidate& candidate) {
    const bool is_varied = !choice.profiles[candidate.column].is_constant();
    return (is_varied || NamesSession(choice.layout.columns[candidate.column])) &&
           FillsGaps(role, ranking[0], candidate, choice);
  });
  if (rival != ranking.end()) Overrule(role, *rival, "is mostly empty", ranking, choice);
}

// Passes over a flawed column if another with a fitting name has no flaw. Between equal names, any flaw decides.
void PreferSoundIds(Role role, Ranking& ranking, Choice& choice) {
  const std::optional<size_t> other = choice[OtherId(role)];
  const Candidate best = ranking[0];
  const auto is_sound = [&](const Candidate& candidate) {
    return !choice.FindFlaw(role, candidate.column, role == Role::kItem ? other : std::nullopt);
  };
  if (is_sound(best)) {
    std::erase_if(ranking, [&](const Candidate& rival) { return rival.fit == best.fit && !is_sound(rival); });
    return;
  }
  const Profile& cells = choice.profiles[best.column];
  const Flaw flaw = *choice.FindFlaw(role, best.column, other);
  const auto can_replace = [&](const Candidate& rival) {
    const Profile& rival_cells = choice.profiles[rival.column];
    if (!is_sound(rival) || rival_cells.filled == 0 || (!flaw.is_sure && rival.fit != best.fit)) return false;
    if (cells.distinct <= 1) return true;
    const bool is_lesser = rival.fit.match == NameMatch::kStandIn && best.fit.match != NameMatch::kStandIn;
    return !is_lesser && !AreAlike(cells, rival_cells) && choice.LooksLikeIds(role, rival.column, other);
  };
  const auto rival = std::ranges::find_if(ranking, can_replace);
  if (rival == ranking.end()) return;
  const auto is_tie = [&](const Candidate& next) { return next.fit == rival->fit && can_replace(next); };
  if (std::none_of(rival + 1, ranking.end(), is_tie)) return Overrule(role, *rival, flaw.reason, ranking, choice);
  ranking = {*rival, *std::find_if(rival + 1, ranking.end(), is_tie)};
}

bool IsBlankColumn(const Column& column) {
  return std::ranges::all_of(column.sample,
                             [](const std::string& cell) { return IsMissing(cell) && !SameIgnoringCase(cell, "nan"); });
}

// Removes the candidates for the time or the value whose cells are not times or numbers. One with a usual name is kept
// anyway if no other suits, so that reading it gives an error that shows what is wrong.
void KeepPlausible(Role role, Ranking& ranking, Choice& choice) {
  const Candidate best = ranking[0];
  // Beside a column of dates, small numbers called "time" are durations or times of day.
  const bool has_clock = std::ranges::any_of(ranking, [&](const Candidate& candidate) {
    return candidate.fit.match == NameMatch::kUsual && choice.profiles[candidate.column].times;
  });
  const auto fits = [&](const Candidate& candidate) {
    const Profile& cells = choice.profiles[candidate.column];
    if (role == Role::kValue) return cells.numbers;
    const bool may_count = candidate.fit.match == NameMatch::kUsual && !has_clock &&
                           PlainName(choice.layout.columns[candidate.column].name) != "day";
    return cells.times || (may_count && cells.numbers);
  };
  const bool any_fits = std::ranges::any_of(ranking, fits);
  std::erase_if(ranking, [&](const Candidate& candidate) {
    const Profile& cells = choice.profiles[candidate.column];
    const bool is_usual = candidate.fit.match == NameMatch::kUsual && candidate.fit.rank < 3;
    const bool means_other = role == Role::kTime && cells.words;  // Such as "morning" or "weekend".
    return !fits(candidate) &&
           (any_fits || !is_usual || means_other || IsBlankColumn(choice.layout.columns[candidate.column]));
  });
  if (!ranking.empty() || best.fit.match != NameMatch::kUsual || choice.ids_only) return;
  choice.result.notes.push_back(
      fmt::format("{0} is not used, because its first rows hold no {1}s (--{1}-column chooses)",
                  choice.Show(best.column), RoleName(role)));
}

// A row without its time or its value is skipped, so a column that is often empty gives way to a full one. Failing
// that, it is not used, unless it is plainly the log's time.
void PreferFullCells(Role role, Ranking& ranking, Choice& choice) {
  const auto is_full = [&](const Candidate& candidate) {
    return !choice.profiles[candidate.column].is_often_missing();
  };
  if (ranking.empty() || is_full(ranking[0]) || choice.options.is_later_log || choice.ids_only) return;
  // With weights, an event without a value has its weight alone.
  if (role == Role::kValue && (!choice.MayDeclineValue() || !choice.options.event_weights.empty())) return;
  if (const auto full = std::ranges::find_if(ranking, is_full); full != ranking.end()) {
    return Overrule(role, *full, "is often empty", ranking, choice);
  }
  if (role == Role::kTime && ranking[0].fit.match == NameMatch::kUsual) return;
  choice.result.notes.push_back(
      fmt::format("{} is not used, because it is often empty (--{}-column takes it, and skips those rows)",
                  choice.Show(ranking[0].column), RoleName(role)));
  choice.result.declines_value |= role == Role::kValue;
  ranking.clear();
}

// Warns if several of the users belong to one value of a column that may be the person, as sessions and orders do.
void QuestionUser(bool is_stand_in, Choice& choice) {
  const size_t user = *choice[Role::kUser];
  const Profile& users = choice.profiles[user];
  std::string_view stem;
  const std::string name = PlainName(choice.layout.columns[user].name);
  if (name.ends_with("id")) stem = std::string_view(name).substr(0, name.size() - 2);
  for (size_t column = 0; users.is_telling() && column < choice.width(); ++column) {
    const Profile& cells = choice.profiles[column];
    if (cells.times || cells.distinct >= users.distinct || !choice.IsSpare(column)) continue;
    const std::string other = PlainName(choice.layout.columns[column].name);
    const bool is_namesake =
        !stem.empty() && other.starts_with(stem) && other.ends_with("id") && 3 * cells.distinct > users.distinct;
    const bool could_be_person = is_stand_in && (!cells.words || cells.distinct > 2) && !cells.is_scale();
    if (!is_namesake && !could_be_person) continue;
    if (!choice.LooksLikeIds(Role::kUser, column, std::nullopt) || !Dependence(users, cells).holds()) continue;
    return choice.result.warnings.push_back(
        fmt::format("The user is {}, but several of its values belong to one of {}. If that is the person, name it "
                    "with --user-column.",
                    choice.Show(user), choice.Show(column)));
  }
}

}  // namespace

bool ChooseByName(Role role, Choice& choice) {
  if (!choice.IsOpen(role)) return false;
  Ranking ranking = Candidates(choice.layout, role);
  std::erase_if(ranking, [&](const Candidate& candidate) {
    if (candidate.column == choice.result.basket && role != Role::kTime) return true;
    return choice.IsTaken(candidate.column) || (candidate.column == choice.result.session && role != Role::kUser);
  });
  if (ranking.empty()) return false;
  const Candidate best = ranking[0];
  const bool had_tie = ranking.size() > 1 && ranking[1].fit == best.fit;
  // A later log may have few users who are signed in, or many, so the choice between them and sessions must stay.
  const bool has_sessions = role == Role::kUser && ranking.size() > 1 && std::ranges::any_of(ranking, [&](auto& one) {
                              return NamesSession(choice.layout.columns[one.column]);
                            });
  if (IsId(role)) {
    PreferFullIds(role, ranking, choice);
    PreferSoundIds(role, ranking, choice);
  } else if (role != Role::kEvent) {
    KeepPlausible(role, ranking, choice);
    PreferFullCells(role, ranking, choice);
  }
  if (ranking.empty()) {
    const bool was_usable = best.fit.match == NameMatch::kUsual || choice.result.declines_value;
    if (role == Role::kValue && was_usable) choice.Settle(role);
    return false;
  }
  if (ranking.size() > 1 && ranking[0].fit == ranking[1].fit && role != Role::kEvent &&
      (IsId(role) || !choice.ids_only)) {
    throw InvalidArgument("{0}: the {1} could be {2} or {3}. Choose with --{1}-column", choice.layout.name,
                          RoleName(role), choice.Show(ranking[0].column), choice.Show(ranking[1].column));
  }
  choice[role] = ranking[0].column;
  if (ranking[0] != best || has_sessions || (had_tie && IsId(role))) choice.Settle(role);
  return true;
}

void QuestionNames(Choice& choice) {
  if (choice.options.is_later_log) return;
  for (const Role role : {Role::kUser, Role::kItem}) {
    const Ranking ranking = Candidates(choice.layout, role);
    const auto named = std::ranges::find(ranking, *choice[role], &Candidate::column);
    const bool is_given = !(role == Role::kUser ? choice.options.user_column : choice.options.item_column).empty();
    if (is_given || named == ranking.end()) continue;
    const bool is_stand_in = named->fit.match == NameMatch::kStandIn;
    if (role == Role::kUser) QuestionUser(is_stand_in, choice);

    // The check of the whole log finds the other flaws, and is not misled by a sorted log.
    const Profile& cells = choice.profiles[named->column];
    const std::optional<Flaw> flaw = choice.FindFlaw(role, named->column, choice[OtherId(role)]);
    const bool is_odd = cells.line_numbers || cells.event_words || (cells.is_handful() && named->fit.rank > 1) ||
                        (role == Role::kItem && IsPropertyOf(choice.profiles[*choice[Role::kUser]], cells));
    const std::optional<size_t> better = flaw && is_odd ? choice.FindBetter(role) : std::nullopt;
    if (!better || AreAlike(cells, choice.profiles[*better])) continue;
    choice.result.warnings.push_back(
        fmt::format("The {0} is {1}, which {2}. If {3} is the {0}, name it with --{0}-column.", RoleName(role),
                    choice.Show(named->column), flaw->reason, choice.Show(*better)));
  }
  const std::optional<size_t> value = choice[Role::kValue];
  if (value && choice.options.value_column.empty() &&
      IsPropertyOf(choice.profiles[*choice[Role::kItem]], choice.profiles[*value])) {
    choice.result.warnings.push_back(
        fmt::format("The value is {}, which is the same in all rows of an item. If it describes the item and not the "
                    "event, give --value-column none.",
                    choice.Show(*value)));
  }
}

}  // namespace walnut::data
