#include "models/kinds/blend/contest.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <string>

#include "core/counted.h"
#include "models/model_file.h"

namespace walnut::models::blend {
namespace {

std::string ScoreKey(size_t entrant, std::string_view lists) { return fmt::format("score{}.{}", entrant, lists); }
std::string LossKey(size_t group) { return fmt::format("loss.{}", kGroupNames[group]); }

std::string NoteOn(const Contest& contest, const Traits& traits) {
  if (contest.scored_lists == 0) {
    return fmt::format("The log gives only {} to learn from, which is too few to compare rankers.",
                       Counted(contest.lists, "held-out list"));
  }
  const std::string_view held_out = traits.has_dates()   ? "each of the last three tenths of the log in turn"
                                    : traits.has_order() ? "each user's latest visits"
                                                         : "random tenths of the pairs";
  return fmt::format("Holding out {} gave {}. The scores are those of {} that the rankers had not learnt from.",
                     held_out, Counted(contest.lists, "list"), Count(contest.scored_lists));
}

std::string NoteOnSequence(const Contest& contest, const Traits& traits) {
  if (!contest.wants_sequence) return "";
  if (!contest.with_sequence || !contest.without_sequence) {
    return fmt::format(" The sequence model was not tried{}.",
                       traits.has_order() ? "" : ", since the log has no order");
  }
  return fmt::format(" The sequence model {}: the best score is {:.4f} with it, and {:.4f} without.",
                     traits.has_sequence ? "is a part" : "is left out, for want of a clear gain",
                     *contest.with_sequence, *contest.without_sequence);
}

}  // namespace

Contest Contest::Load(const PartReader& part) {
  Contest contest = {.chosen = static_cast<Entrant>(part.WholeNumber("chosen", kEntrantNames.size() - 1)),
                     .lists = part.WholeNumber("lists", kMaxCount),
                     .scored_lists = part.WholeNumber("scored_lists", kMaxCount)};
  for (size_t entrant = 0; entrant < contest.scores.size(); ++entrant) {
    const ContestScore score = {part.FiniteNumber(ScoreKey(entrant, "new_items"), -1),
                                part.FiniteNumber(ScoreKey(entrant, "with_repeats"), 0)};
    if (score.new_items >= 0) contest.scores[entrant] = score;
  }
  for (size_t group = 0; group < contest.losses.size(); ++group) {
    if (const double loss = part.FiniteNumber(LossKey(group), -1); loss >= 0) contest.losses[group] = loss;
  }
  contest.wants_sequence = part.FiniteNumber("wants_sequence", 0) == 1;
  if (const double total = part.FiniteNumber("with_sequence", -1); total >= 0) contest.with_sequence = total;
  if (const double total = part.FiniteNumber("without_sequence", -1); total >= 0) contest.without_sequence = total;
  return contest;
}

void Contest::Save(PartWriter part) const {
  part.SetNumber("chosen", static_cast<int>(chosen));
  part.SetNumber("lists", static_cast<double>(lists));
  part.SetNumber("scored_lists", static_cast<double>(scored_lists));
  for (size_t entrant = 0; entrant < scores.size(); ++entrant) {
    if (!scores[entrant]) continue;
    part.SetNumber(ScoreKey(entrant, "new_items"), scores[entrant]->new_items);
    part.SetNumber(ScoreKey(entrant, "with_repeats"), scores[entrant]->with_repeats);
  }
  for (size_t group = 0; group < losses.size(); ++group) {
    if (losses[group]) part.SetNumber(LossKey(group), *losses[group]);
  }
  if (wants_sequence) part.SetNumber("wants_sequence", 1);
  if (with_sequence) part.SetNumber("with_sequence", *with_sequence);
  if (without_sequence) part.SetNumber("without_sequence", *without_sequence);
}

RankerChoice Contest::Describe(const Traits& traits) const {
  RankerChoice choice = {.chosen = std::string(kEntrantNames[static_cast<size_t>(chosen)]),
                         .metric = fmt::format("NDCG@{}", kContestListLength),
                         .note = NoteOn(*this, traits) + NoteOnSequence(*this, traits)};
  for (size_t entrant = 0; entrant < scores.size(); ++entrant) {
    if (!scores[entrant]) continue;
    choice.scores.push_back({std::string(kEntrantNames[entrant]), scores[entrant]->new_items});
    if (traits.has_repeats) choice.scores.back().with_repeats = scores[entrant]->with_repeats;
  }
  for (size_t group = 0; group < losses.size(); ++group) {
    if (losses[group]) choice.signals.push_back({std::string(kGroupNames[group]), *losses[group]});
  }
  std::ranges::stable_sort(choice.signals, std::greater(), &SignalWorth::loss);
  return choice;
}

}  // namespace walnut::models::blend
