#include "eval/search.h"

#include "eval/validation.h"
#include "models/kind.h"

namespace walnut::eval {

models::SearchResult SearchSettings(const data::EventLog& log, const Settings& settings, const TrainOptions& options) {
  const models::LogSize whole = models::SizeOf(log);
  const double share = SampleShare(whole.pairs, options.effort);
  if (share == 1) return SearchSample(log, whole, settings, options);
  return SearchSample(SampleOfUsers(log, share, settings.seed), whole, settings, options);
}

models::SearchResult SearchSample(const data::EventLog& sample, const models::LogSize& whole, const Settings& settings,
                                  const TrainOptions& options) {
  const auto hold_out = [&] {
    return MakeValidation(sample, SampleShare(whole.pairs, options.effort), settings, options);
  };
  return models::KindOf(settings).tuner->Search({sample, whole, settings, options, hold_out});
}

}  // namespace walnut::eval
