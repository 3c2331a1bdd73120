// Logs from events and from sparse matrices that are already in memory.
#include <algorithm>
#include <cmath>
#include <string>

#include "core/errors.h"
#include "core/memory.h"
#include "data/event_log.h"
#include "data/extremes.h"
#include "data/finish_log.h"
#include "walnut/log.h"

namespace walnut {
namespace {

void CheckEvent(const Event& event, size_t index, bool has_times) {
  if ((event.user.empty() && data::SessionKey(event.basket) == data::kNoBasket) || event.item.empty()) {
    throw InvalidArgument("event {} has an empty id", index);
  }
  if (!std::isfinite(event.value.value_or(1))) {
    throw InvalidArgument("event {} has the value {}, which is not finite", index, *event.value);
  }
  if (event.time.has_value() != has_times) {
    throw InvalidArgument("only one of events 0 and {} has a time. Give times to all events or to none", index);
  }
  if (event.time && (*event.time < data::kMinTime || *event.time > data::kMaxTime)) {
    throw InvalidArgument("event {} has the time {}, which as microseconds since 1970 is outside the years 1 to 9999",
                          index, *event.time);
  }
}

data::Ids NumberedIds(int64_t count) {
  tables::StringIndex index;
  for (int64_t number = 0; number < count; ++number) index.Add(std::to_string(number));
  return data::Ids(std::move(index), IdType::kInteger);
}

template <typename Index>
void CheckShape(const CsrArrays<Index>& matrix) {
  constexpr int64_t kMax = tables::StringIndex::kMaxKeys;
  constexpr double kBytesPerId = 24;
  if (matrix.rows < 0 || matrix.cols < 0 || matrix.rows > kMax || matrix.cols > kMax) {
    throw InvalidArgument("a matrix can have up to {} rows and columns, got {} x {}", kMax, matrix.rows, matrix.cols);
  }
  RequireMemory(kBytesPerId * static_cast<double>(matrix.rows + matrix.cols), "the ids of the matrix");
  if (std::ssize(matrix.offsets) != matrix.rows + 1) {
    throw InvalidArgument("a matrix of {} rows needs {} offsets, got {}", matrix.rows, matrix.rows + 1,
                          matrix.offsets.size());
  }
  if (matrix.offsets.front() != 0 || !std::ranges::is_sorted(matrix.offsets) ||
      matrix.offsets.back() > std::ssize(matrix.columns)) {
    throw InvalidArgument("a matrix's offsets must start at 0, never fall, and end within its {} entries",
                          matrix.columns.size());
  }
  if (!matrix.values.empty() && matrix.values.size() != matrix.columns.size()) {
    throw InvalidArgument("a matrix of {} entries has {} values", matrix.columns.size(), matrix.values.size());
  }
}

template <typename Index>
Log LogOfMatrix(const CsrArrays<Index>& matrix, const ReadOptions& options) {
  CheckShape(matrix);
  data::EventLog log = {.users = NumberedIds(matrix.rows), .items = NumberedIds(matrix.cols)};
  log.user.reserve(matrix.columns.size());
  log.item.reserve(matrix.columns.size());
  log.value.reserve(matrix.values.size());
  for (int32_t row = 0; row < matrix.rows; ++row) {
    for (int64_t entry = matrix.offsets[row]; entry < matrix.offsets[row + 1]; ++entry) {
      const int64_t column = matrix.columns[entry];
      const float value = matrix.values.empty() ? 1.0F : matrix.values[entry];
      if (column < 0 || column >= matrix.cols) {
        throw InvalidArgument("row {} of the matrix has column {}, outside its {} columns", row, column, matrix.cols);
      }
      if (!std::isfinite(value)) {
        throw InvalidArgument("row {}, column {} of the matrix is {}, which is not finite", row, column, value);
      }
      if (value == 0) continue;
      log.user.push_back(row);
      log.item.push_back(static_cast<int32_t>(column));
      if (!matrix.values.empty()) log.value.push_back(value);
    }
  }
  log.sources = {{.name = "the matrix", .end = log.size()}};
  data::NoteExtremes(log, {});
  return data::FinishLog(std::move(log), options, {.format = "a sparse matrix"});
}

}  // namespace

Log Log::FromEvents(std::span<const Event> events, const ReadOptions& options) {
  const bool has_values = std::ranges::any_of(events, [](const Event& event) { return event.value.has_value(); });
  const bool has_times = !events.empty() && events.front().time.has_value();
  const bool has_types = std::ranges::any_of(events, [](const Event& event) { return !event.type.empty(); });
  const bool has_sessions = std::ranges::any_of(events, [](const Event& event) { return !event.session.empty(); });
  const bool has_baskets = std::ranges::any_of(events, [](const Event& event) { return !event.basket.empty(); });
  tables::StringIndex users;
  tables::StringIndex items;
  tables::StringIndex types;
  data::EventLog log;
  data::LineRuns indexes;
  for (size_t index = 0; index < events.size(); ++index) {
    const Event& event = events[index];
    CheckEvent(event, index, has_times);
    indexes.Add(static_cast<int64_t>(index));
    log.user.push_back(users.Add(event.user));
    log.item.push_back(items.Add(event.item));
    if (has_values) log.value.push_back(event.value.value_or(1));
    if (has_times) log.time.push_back(*event.time);
    if (has_types) log.type.push_back(event.type.empty() ? data::kNoType : types.Add(event.type));
    if (has_sessions) log.session.push_back(data::SessionKey(event.session));
    if (has_baskets) log.basket.push_back(data::SessionKey(event.basket));
  }
  log.users = data::Ids(std::move(users));
  log.items = data::Ids(std::move(items));
  log.types = data::Ids(std::move(types));
  log.sources = {{.name = "the events", .end = log.size()}};
  data::RowPlaces places;
  places.Add(0, {.table = "the events", .unit = "event"}, std::move(indexes));
  data::NoteExtremes(log, places);
  return data::FinishLog(std::move(log), options, {.format = "events in memory"});
}

Log Log::FromMatrix(const CsrArrays<int32_t>& matrix, const ReadOptions& options) {
  return LogOfMatrix(matrix, options);
}

Log Log::FromMatrix(const CsrArrays<int64_t>& matrix, const ReadOptions& options) {
  return LogOfMatrix(matrix, options);
}

}  // namespace walnut
