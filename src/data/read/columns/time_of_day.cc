#include "data/read/columns/time_of_day.h"

#include <algorithm>
#include <charconv>
#include <string>
#include <utility>
#include <vector>

#include "data/read/columns/column_names.h"
#include "data/read/text/text.h"
#include "data/read/values/dates.h"

namespace walnut::data {
namespace {

// Joins a date and a time of day. A data frame's dates arrive as microseconds, so they are first written as dates.
void WriteJoined(std::string_view date, CellType type, std::string_view time_of_day, std::string& joined) {
  int64_t micros = 0;
  const bool is_count = type == CellType::kTime && std::from_chars(date.begin(), date.end(), micros).ec == std::errc();
  joined.assign(is_count ? std::string_view(FormatTime(micros)) : Trim(date)).append(" ").append(Trim(time_of_day));
}

bool IsNamedForTimeOfDay(const std::string& name, const std::string& dates_name) {
  std::string twin = PlainName(dates_name);
  if (const size_t at = twin.find("date"); at != std::string::npos) twin.replace(at, 4, "time");
  const std::optional<NameFit> fit = FitName(name, Role::kTime);
  return PlainName(name) == twin || PlainName(name) == "timeofday" || (fit && fit->match == NameMatch::kUsual);
}

// Whether the two cells join into a valid time in most of the first rows. They do not if the date already has a time of
// day.
bool FitTogether(const Column& dates, const Column& times_of_day) {
  constexpr size_t kEnough = 100;
  int rows = 0;
  int fitting = 0;
  std::string joined;
  for (size_t row = 0; row < std::min(dates.sample.size(), kEnough); ++row) {
    const std::string& cell = times_of_day.sample[row];
    if (IsMissing(dates.sample[row]) || IsMissing(cell)) continue;
    WriteJoined(dates.sample[row], dates.type, cell, joined);
    ++rows;
    fitting += cell.find(':') != std::string::npos && (IsDate(joined) || CouldStartWithYear(joined));
  }
  return 2 * fitting > rows;
}

class JoiningSink final : public RowSink {
 public:
  JoiningSink(const DateAndTime& places, std::unique_ptr<RowSink> sink) : places_(places), sink_(std::move(sink)) {}

  void Begin() override { sink_->Begin(); }

  void Take(const RowBatch& rows, Issues& issues) override {
    cells_.assign(rows.cells.begin(), rows.cells.end());
    joined_.resize(rows.size());
    for (size_t row = 0; row < rows.size(); ++row) {
      std::string_view& date = cells_[row * rows.width + places_.date];
      const std::string_view time_of_day = rows[row][places_.time_of_day];
      if (IsMissing(Trim(date)) || IsMissing(Trim(time_of_day))) continue;
      WriteJoined(date, places_.date_type, time_of_day, joined_[row]);
      date = joined_[row];
    }
    sink_->Take({.cells = cells_, .lines = rows.lines, .width = rows.width}, issues);
  }

  void Commit(const Origin& origin) override { sink_->Commit(origin); }
  void End() override { sink_->End(); }

 private:
  DateAndTime places_;
  std::unique_ptr<RowSink> sink_;
  std::vector<std::string_view> cells_;
  std::vector<std::string> joined_;
};

}  // namespace

bool IsTimeOfDayFor(const Layout& layout, size_t dates, size_t column) {
  const bool is_near = layout.has_header ? column != dates && IsNamedForTimeOfDay(layout.columns[column].name,
                                                                                  layout.columns[dates].name)
                                         : column == dates + 1;
  return is_near && FitTogether(layout.columns[dates], layout.columns[column]);
}

std::optional<size_t> FindTimeOfDay(const Layout& layout, size_t dates) {
  for (size_t column = 0; column < layout.columns.size(); ++column) {
    if (IsTimeOfDayFor(layout, dates, column)) return column;
  }
  return std::nullopt;
}

std::unique_ptr<RowSink> JoinDateAndTime(const DateAndTime& places, std::unique_ptr<RowSink> sink) {
  return std::make_unique<JoiningSink>(places, std::move(sink));
}

}  // namespace walnut::data
