// A synthetic log, for trying Walnut and for measuring it.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>

namespace walnut {

// A size that is left out is derived from the others. If none is given, the log has 100,000 events, 2,500 users and
// 2,000 items.
struct SampleOptions {
  std::optional<int64_t> users;
  std::optional<int64_t> items;
  std::optional<int64_t> events;
  double drift = 0;  // How many times in the log's year each user takes up new tastes.
  uint64_t seed = 0;
};

// Writes a year of music listening as CSV with the columns `user,item,time`, grouped by user and then in order of time.
// Users are numbered from 1, and an item's name shows its genre and its rank there, as in `jazz-12`. User activity and
// item popularity are both skewed, and each user leans towards a few genres. Times are seconds since 1970.
//
// As far as the sizes allow, every user and item appears and at least 95% of the rows are distinct pairs. Memory grows
// with the users and items, but not with the events.
void WriteSample(std::ostream& out, const SampleOptions& options = {});

// Writes the catalogue of the log that has the same options, as CSV with the columns `item,title,category,price`. It
// has a twentieth more items than the log, which are new and so have no events. Titles hint at who would like an item.
void WriteSampleCatalogue(std::ostream& out, const SampleOptions& options = {});

}  // namespace walnut
