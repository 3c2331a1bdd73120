#include "data/extremes.h"

#include <fmt/core.h>

#include <bit>
#include <functional>

#include "core/errors.h"

namespace walnut::data {
namespace {

constexpr int64_t kExtremeRows = 3;

std::string DescribeRow(const EventLog& log, const RowPlaces& places, int64_t event) {
  const Source& source = *std::ranges::upper_bound(log.sources, event, {}, &Source::end);
  return fmt::format("{} (user {}, item {})", places.Find(event).value_or(source.name),
                     Quoted(log.users.Key(log.user[event])), Quoted(log.items.Key(log.item[event])));
}

// Returns the rows with the largest keys among all peers.
template <typename T, typename Key>
std::vector<ExtremeRow> ExtremeRows(const EventLog& log, const Buffer<T>& column, const Key& key,
                                    const RowPlaces& places, const Peers& peers) {
  std::vector<std::string> own;
  for (const int64_t event : IndexesOfLargest<T>(column, kExtremeRows, key)) {
    own.push_back(std::to_string(std::bit_cast<uint64_t>(static_cast<double>(column[event]))));
    own.push_back(DescribeRow(log, places, event));
  }
  std::vector<ExtremeRow> rows;
  for (const std::vector<std::string>& texts : peers.AllGather(own)) {
    for (size_t i = 0; i < texts.size(); i += 2) {
      rows.push_back({std::bit_cast<double>(uint64_t{std::stoull(texts[i])}), texts[i + 1]});
    }
  }
  std::ranges::stable_sort(rows, std::greater(),
                           [&](const ExtremeRow& row) { return key(static_cast<T>(row.number)); });
  rows.resize(std::min(std::ssize(rows), kExtremeRows));
  return rows;
}

}  // namespace

void NoteExtremes(EventLog& log, const RowPlaces& places, const Peers& peers) {
  log.extremes = {.highest = ExtremeRows(log, log.value, std::identity(), places, peers),
                  .lowest = ExtremeRows(log, log.value, std::negate(), places, peers),
                  .latest = ExtremeRows(log, log.time, std::identity(), places, peers)};
}

}  // namespace walnut::data
