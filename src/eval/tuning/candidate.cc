#include "eval/tuning/candidate.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <string>

namespace walnut::eval {
namespace {

// Through text, so that the result is the very number that its digits give as a flag.
double TwoDigits(double value) {
  const std::string text = fmt::format("{:.1e}", std::clamp(value, 1e-12, 1e12));
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

double TotalWeight(const data::Interactions& pairs, const Settings& settings) {
  const Buffer<float> weights = data::PairWeights(pairs, settings);
  return weights.empty() ? static_cast<double>(pairs.size()) : std::accumulate(weights.begin(), weights.end(), 0.0);
}

}  // namespace

Settings Resolve(const Candidate& candidate, const data::Interactions& pairs, const TrainOptions& fixed,
                 const Peers& peers) {
  Settings settings = candidate.settings;
  if (settings.feedback == Feedback::kExplicit) {
    if (!fixed.regularization) settings.regularization = TwoDigits(candidate.shrinkage);
    return settings;
  }
  const Workload size = WorkloadOf(pairs, peers);
  const double side = std::sqrt(size.users * size.items);
  const double row_entries = size.pairs / side;
  const double row_weight = peers.Sum(TotalWeight(pairs, settings)) / side;
  if (!fixed.unobserved_weight) settings.unobserved_weight = TwoDigits(candidate.balance * row_weight / side);
  if (!fixed.regularization) {
    const double scale = std::pow(row_entries + settings.unobserved_weight * side, settings.frequency_scaling);
    settings.regularization = TwoDigits(candidate.shrinkage * row_weight / scale);
  }
  return settings;
}

double Workload::Epoch(int factors, Solver solver) const {
  const double k = factors;
  const double rows = users + items;
  if (solver == Solver::kExact) return rows * k * k * (k + 64) + pairs * 4 * k * (k + 16);
  return rows * k * (5 * k + 600) + pairs * k * 60 + k * k * k * 250;  // Rotations, sweeps and eigenvectors.
}

double Workload::Ranking(int64_t users_ranked, int factors) const {
  return static_cast<double>(users_ranked) * (items * 2 * (factors + 8) + 2e6);
}

double Workload::Budget(Effort effort) const {
  const double normal = 1e11 + 7e6 * (users + items) + 9e5 * pairs;
  return normal * (effort == Effort::kQuick ? 0.25 : effort == Effort::kThorough ? 6 : 1);
}

Workload WorkloadOf(const data::Interactions& pairs, const Peers& peers) {
  return {.users = peers.Sum(static_cast<double>(pairs.user_count())),
          .items = static_cast<double>(pairs.item_count),
          .pairs = peers.Sum(static_cast<double>(pairs.size()))};
}

Workload WorkloadOf(const data::EventLog& log, const Peers& peers) {
  return {.users = peers.Sum(static_cast<double>(log.users.size())),
          .items = static_cast<double>(log.items.size()),
          .pairs = peers.Sum(static_cast<double>(log.size()))};
}

}  // namespace walnut::eval
