// Writes a log's summary as text.
#include <fmt/core.h>

#include <string>

#include "core/counted.h"
#include "core/errors.h"
#include "data/read/text/text.h"
#include "data/read/values/dates.h"
#include "walnut/log.h"

namespace walnut {
namespace {

std::string Columns(const LogSummary& summary) {
  std::string list;
  const auto add = [&](std::string_view role, const std::string& column) {
    if (column.empty()) return;
    const bool is_position = std::ranges::all_of(column, data::IsDigit);
    list += fmt::format("{}{} = {}", list.empty() ? "" : ", ", role, is_position ? "column " + column : Quoted(column));
  };
  add("user", summary.user_column);
  add("item", summary.item_column);
  add("value", summary.value_column);
  add("time", summary.time_column);
  add("event", summary.event_column);
  add("session", summary.session_column);
  add("basket", summary.basket_column);
  return list;
}

}  // namespace

std::string Describe(const LogSummary& summary) {
  std::string text;
  const auto add_line = [&](std::string_view label, std::string_view line) {
    if (!line.empty()) text += fmt::format("{:<9}{}\n", label, line);
  };
  const std::string files = summary.files.size() == 1 ? summary.files[0] : Counted(std::ssize(summary.files), "file");
  add_line("read", summary.files.empty() ? summary.format : fmt::format("{}: {}", files, summary.format));
  add_line("columns", Columns(summary));
  add_line("found", fmt::format("{}, {}, {}", Counted(summary.events, "event"), Counted(summary.users, "user"),
                                Counted(summary.items, "item")));
  if (summary.guest_events > 0) {
    add_line("guests", Counted(summary.guest_events, "more row") + " with a basket and no user");
  }
  if (summary.earliest_time && summary.latest_time) {
    add_line("times",
             fmt::format("{} to {}", data::FormatTime(*summary.earliest_time), data::FormatTime(*summary.latest_time)));
  }
  for (const SkippedRows& rows : summary.skipped_rows) {
    add_line("skipped", fmt::format("{}: {}{}{}", Counted(rows.count, "row"), rows.reason,
                                    rows.first.empty() ? "" : ", first at ", rows.first));
  }
  for (const std::string& note : summary.notes) add_line("note", note);
  for (const std::string& warning : summary.warnings) add_line("warning", warning);
  return text;
}

}  // namespace walnut
