#include "eval/warnings.h"

#include <fmt/core.h>

#include "eval/wording.h"
#include "models/kind.h"

namespace walnut::eval {
namespace {

constexpr double kNotableRepeats = 0.1;
constexpr double kSuspectRepeats = 0.95;
constexpr double kNotableUnknowns = 0.5;

std::string Ndcg(const Evaluation& evaluation) { return fmt::format("NDCG@{}", evaluation.k); }

std::string NotBeaten(std::string_view rival, std::string_view metric, double own, double rivals, Verdict verdict) {
  return fmt::format("The model does not beat {}: its {} is {:.4f} against {:.4f}, {}.", rival, metric, own, rivals,
                     verdict == Verdict::kWorse ? "which is significantly worse" : "a gap that chance could explain");
}

void WarnOfEarlierModel(const Evaluation& evaluation, std::vector<std::string>& warnings) {
  if (!evaluation.against || !evaluation.against->significantly_worse()) return;
  const Comparison& earlier = *evaluation.against;
  const bool by_ratings = earlier.ratings.has_value();
  warnings.push_back(
      fmt::format("The model is significantly worse than the earlier one: its {} is {:.4f} against {:.4f}.",
                  by_ratings ? "RMSE" : Ndcg(evaluation),
                  by_ratings ? evaluation.ratings->rmse.value : evaluation.scores.ndcg.value,
                  by_ratings ? earlier.ratings->rmse.value : earlier.scores.ndcg.value));
}

void WarnOfRatings(const std::optional<RatingScores>& ratings, std::vector<std::string>& warnings) {
  if (!ratings) {
    warnings.emplace_back("The test log has no ratings, so there is no RMSE. Name their column with --value-column.");
  } else if (ratings->lead.verdict != Verdict::kBetter) {
    warnings.push_back(NotBeaten("user and item biases", "RMSE", ratings->rmse.value, ratings->biases.rmse.value,
                                 ratings->lead.verdict));
  }
}

void WarnOfBaselines(const Evaluation& evaluation, const models::KindDef& kind, std::vector<std::string>& warnings) {
  const Scores& own = evaluation.without_rules ? evaluation.without_rules->scores : evaluation.scores;
  const std::string metric = Ndcg(evaluation) + (evaluation.without_rules ? " without the rules" : "");
  for (const Baseline& baseline : evaluation.baselines) {
    const bool is_the_model = !kind.is_personal && baseline.lead.difference.value == 0;
    if (baseline.lead.verdict == Verdict::kBetter || is_the_model) continue;
    warnings.push_back(
        NotBeaten(Spaced(baseline.name), metric, own.ndcg.value, baseline.scores.ndcg.value, baseline.lead.verdict));
    if (kind.predicts_ratings()) {
      warnings.back() += " It is fitted to predict ratings; for lists, train without --feedback explicit.";
      return;
    }
  }
}

void WarnOfTestLog(const Evaluation& evaluation, std::vector<std::string>& warnings) {
  const double repeats = evaluation.repeat_share();
  if (repeats >= kSuspectRepeats) {
    warnings.push_back(fmt::format(
        "{} of the test pairs are in the training log too. If the model was trained on these events, the scores mean "
        "nothing; if users do repeat this much, use --include-seen.",
        Percent(repeats)));
  } else if (repeats >= kNotableRepeats && !evaluation.include_seen) {
    warnings.push_back(fmt::format(
        "{} of the test pairs are repeats, which the lists hide and so count as missed. --include-seen allows them.",
        Percent(repeats)));
  }
  const double users = static_cast<double>(evaluation.unknown_users) / static_cast<double>(evaluation.users);
  if (users >= kNotableUnknowns) {
    warnings.push_back(fmt::format(
        "The model does not know {} of the test users, so these scores are largely its fallback's.", Percent(users)));
  }
  const double items = static_cast<double>(evaluation.unknown_item_pairs) / static_cast<double>(evaluation.pairs);
  if (items >= kNotableUnknowns) {
    warnings.push_back(fmt::format(
        "{} of the test pairs have an item that the model does not know, and count as missed.", Percent(items)));
  }
}

}  // namespace

std::vector<std::string> Warnings(const Evaluation& evaluation, const Settings& settings) {
  const models::KindDef& kind = models::KindOf(settings);
  std::vector<std::string> warnings;
  WarnOfEarlierModel(evaluation, warnings);
  if (kind.predicts_ratings()) WarnOfRatings(evaluation.ratings, warnings);
  WarnOfBaselines(evaluation, kind, warnings);
  WarnOfTestLog(evaluation, warnings);
  return warnings;
}

}  // namespace walnut::eval
