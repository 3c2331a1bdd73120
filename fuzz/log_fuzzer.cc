// The first two bytes choose the reader and its options; the rest is the file. Reading it must either fail cleanly or
// give a sound result, and a log must come back the same from a plain CSV of its events.
#include <fmt/core.h>

#include <array>
#include <cmath>
#include <string>

#include "data/event_log.h"
#include "data/interactions.h"
#include "data/read/text/text.h"
#include "fuzzing.h"
#include "walnut/error.h"
#include "walnut/log.h"

namespace walnut::fuzz {
namespace {

// The bytes "00" are ReadLog with no options, so that a seed is a file that a person can read.
ReadOptions OptionsOf(uint8_t bits) {
  constexpr std::array kDelimiters = {"", ",", "space", "::"};
  ReadOptions options = {.skip_bad_rows = (bits & 1) != 0, .delimiter = kDelimiters[bits >> 1 & 3]};
  if ((bits & 8) != 0) options.event_weights = {{"view", 1}, {"buy", 5}};
  if ((bits & 16) != 0) options.header = Header::kYes;
  if ((bits & 32) != 0) options.min_user_events = options.min_item_events = 2;
  if ((bits & 64) != 0) options.date_order = DateOrder::kMonthFirst;
  if ((bits & 128) != 0) options.user_column = "2";
  return options;
}

std::string InQuotes(std::string_view id) {
  std::string quoted = "\"";
  for (const char c : id) quoted.append(c == '"' ? 2 : 1, c);
  return quoted += '"';
}

void CheckLog(const Log& log) {
  Require(log.size() > 0 && !Describe(log.summary()).empty());
  const data::Interactions pairs = data::BuildInteractions(data::EventsOf(log));
  Require(pairs.size() + pairs.cancelled_pairs == log.CountPairs());

  std::string csv = "user,item,row\n";
  for (int64_t row = 0; row < log.size(); ++row) {
    const Event event = log.at(row);
    Require(!event.user.empty() && !event.item.empty() && data::IsUtf8(event.user) && data::IsUtf8(event.item));
    Require(std::isfinite(event.value.value_or(1)));
    Require(data::kMinTime <= event.time.value_or(0) && event.time.value_or(0) <= data::kMaxTime);
    csv += fmt::format("{},{},{}\n", InQuotes(event.user), InQuotes(event.item), row);
  }
  const Log again = ReadLog(FileOf({reinterpret_cast<const uint8_t*>(csv.data()), csv.size()}),
                            {.user_column = "user", .item_column = "item", .delimiter = ",", .encoding = "UTF-8"});
  Require(again.size() == log.size());
  for (int64_t row = 0; row < log.size(); ++row) {
    Require(data::WithoutZeroFraction(again.at(row).user) == data::WithoutZeroFraction(log.at(row).user));
    Require(data::WithoutZeroFraction(again.at(row).item) == data::WithoutZeroFraction(log.at(row).item));
  }
}

void Read(uint8_t reader, const ReadOptions& options, const std::filesystem::path& file) {
  std::optional<Log> log;
  try {
    if (reader == 1) {
      const ItemTable items = ReadItems(file, options);
      Require(items.cells.size() == items.columns.size() &&
              (!items.title_column || *items.title_column < items.columns.size()));
      for (const auto& column : items.cells) Require(column.size() == items.ids.size());
    } else if (reader == 2) {
      for (const std::string& id : ReadIds(file, options)) Require(!id.empty());
    } else if (reader == 3) {
      const IdPairs pairs = ReadPairs(file, options);
      Require(pairs.users.size() == pairs.items.size());
    } else {
      log = ReadLog(file, options);
    }
  } catch (const Error&) {
    return;
  }
  if (log) CheckLog(*log);
}

}  // namespace
}  // namespace walnut::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace fuzz = walnut::fuzz;
  if (size >= 2) fuzz::Read(data[0] % 8, fuzz::OptionsOf(data[1] ^ '0'), fuzz::FileOf({data + 2, size - 2}));
  return 0;
}
