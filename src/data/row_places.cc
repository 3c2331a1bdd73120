#include "data/row_places.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace walnut::data {

std::optional<int64_t> LineRuns::LineOf(int64_t event) const {
  if (event >= events_) return std::nullopt;
  const Run& run = *std::prev(std::ranges::upper_bound(runs_, event, {}, &Run::event));
  return run.line + (event - run.event);
}

void RowPlaces::Add(int64_t first_event, const Origin& origin, LineRuns lines) {
  pieces_.push_back(
      {first_event, std::string(origin.table), std::string(origin.unit), origin.lines_before, std::move(lines)});
}

std::optional<std::string> RowPlaces::Find(int64_t event) const {
  const auto next = std::ranges::upper_bound(pieces_, event, {}, &Piece::first_event);
  if (next == pieces_.begin()) return std::nullopt;
  const Piece& piece = *std::prev(next);
  const std::optional<int64_t> line = piece.lines.LineOf(event - piece.first_event);
  if (!line) return std::nullopt;
  return Origin{.table = piece.table, .unit = piece.unit, .lines_before = piece.lines_before}.Place(*line);
}

}  // namespace walnut::data
