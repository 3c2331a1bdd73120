#include "jobs/event_weights.h"

#include <set>

#include "models/kind.h"
#include "models/settings.h"

namespace walnut::jobs {

bool HasUnequalWeights(const ReadOptions& read) {
  std::set<double> sizes;
  for (const auto& [event, weight] : read.event_weights) {
    if (weight > 0) sizes.insert(weight);
  }
  return sizes.size() > 1;
}

std::string NoteOnIdleWeights(const ReadOptions& read, const Settings& settings) {
  const models::KindDef& kind = models::KindOf(settings);
  const bool has_weighting = kind.Uses(models::kWeighting);
  if (!HasUnequalWeights(read) || kind.predicts_ratings()) return "";
  if (has_weighting && settings.weighting != Weighting::kBinary) return "";
  return "the sizes of --event-weights do nothing under " +
         (has_weighting ? "--weighting binary" : "--model " + std::string(kind.name));
}

}  // namespace walnut::jobs
