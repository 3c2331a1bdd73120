#include "eval/search.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <exception>

#include "core/memory.h"
#include "core/process_limits.h"
#include "eval/validation.h"
#include "models/kind.h"

namespace walnut::eval {
namespace {

constexpr double kFewestEventsToSearch = 10'000;  // A sample is not halved below this for want of memory.
constexpr double kSampleBytesPerEvent = 20;

// Returns the size of the log of a `share` of the users, at most.
models::LogSize SizeOfShare(const models::LogSize& whole, double share) {
  const double pairs = share * whole.pairs;
  return {.users = share * whole.users, .items = std::min(whole.items, pairs), .pairs = pairs};
}

void NoteMemoryLimit(std::string_view consequence, Tuning& record) {
  record.note += fmt::format("{}This process may use {} of memory, so {}.", record.note.empty() ? "" : " ",
                             FormatBytes(MemoryLimit()), consequence);
}

// `log` holds the events of `log_share` of the users. The sample is halved until the search fits in memory.
models::SearchResult SearchWithinMemory(const data::EventLog& log, double log_share, const models::LogSize& whole,
                                        const Settings& settings, const TrainOptions& options, double fit_memory,
                                        const models::Descriptions* descriptions = nullptr) {
  const models::Tuner& tuner = *models::KindOf(settings).tuner;
  const double memory = MemoryLeft();
  const auto fits = [&](double share) {
    const models::LogSize size = SizeOfShare(whole, share);
    return (share < log_share ? kSampleBytesPerEvent * size.pairs : 0) + tuner.SearchBytes(size, settings) <= memory;
  };
  const auto search = [&](const data::EventLog& sample, double share) {
    const auto hold_out = [&] { return MakeValidation(sample, share, settings, options); };
    return tuner.Search({.sample = sample,
                         .whole = whole,
                         .start = settings,
                         .given = options,
                         .hold_out = hold_out,
                         .fit_memory = fit_memory,
                         .descriptions = descriptions});
  };

  const double usual_share = SampleShare(whole.pairs, options.effort);
  for (double share = usual_share; share == usual_share || share * whole.pairs >= kFewestEventsToSearch; share /= 2) {
    if (!fits(share)) continue;
    try {
      models::SearchResult result =
          share == log_share ? search(log, share) : search(SampleOfUsers(log, share, settings.seed), share);
      if (share < usual_share) NoteMemoryLimit("the sample is smaller than usual", result.record);
      if (result.is_limited_by_memory) NoteMemoryLimit("some larger models were left out", result.record);
      return result;
    } catch (const std::exception& failure) {
      if (!IsOutOfMemory(failure)) throw;  // Otherwise the estimate was too low.
    }
  }
  models::SearchResult nothing;
  NoteMemoryLimit("nothing was searched, and the settings are fixed defaults", nothing.record);
  return nothing;
}

}  // namespace

models::SearchResult SearchSettings(const data::EventLog& log, const Settings& settings, const TrainOptions& options,
                                    const models::Descriptions* descriptions) {
  return SearchWithinMemory(log, 1, models::SizeOf(log), settings, options, MemoryLeft(), descriptions);
}

models::SearchResult SearchSample(const data::EventLog& sample, const models::LogSize& whole, const Settings& settings,
                                  const TrainOptions& options, int processes) {
  return SearchWithinMemory(sample, SampleShare(whole.pairs, options.effort), whole, settings, options,
                            processes * MemoryLeft());
}

}  // namespace walnut::eval
