#include "data/result_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <string_view>
#include <vector>

#include "core/counted.h"

namespace walnut::data {
namespace {

constexpr int64_t kRowsToJudge = 8;  // Fewer may look like the wrong columns by chance.

std::string Remedy(std::string_view role, const ColumnAdvice::Columns& columns) {
  if (!columns.better.empty())
    return fmt::format("If {0} is the {1}, name it with --{1}-column.", columns.better, role);
  if (role == "value" || role == "time") return fmt::format("To keep those rows, give --{}-column none.", role);
  return fmt::format("Is --{}-column right?", role);
}

void CheckSkippedRows(int64_t events, const ColumnAdvice& advice, LogSummary& summary) {
  // Rows that a flag such as --min-value leaves out are meant to be skipped.
  const auto unmeant = [](const SkippedRows& rows) {
    return rows.first.empty() || rows.reason.find("--") != std::string::npos ? 0 : rows.count;
  };
  int64_t lost = 0;
  for (const SkippedRows& rows : summary.skipped_rows) lost += unmeant(rows);
  const int64_t total = events + summary.skipped;
  if (total < kRowsToJudge || 5 * lost <= total) return;

  const SkippedRows& most = *std::ranges::max_element(summary.skipped_rows, {}, unmeant);
  std::string cause = fmt::format("({}). Is the file's layout what Walnut took it for?", most.reason);
  for (const auto& [role, columns] : {std::pair("user", &advice.user), std::pair("item", &advice.item),
                                      std::pair("value", &advice.value), std::pair("time", &advice.time)}) {
    const bool is_missing = most.reason == std::string("no ") + role;
    if (!is_missing && most.reason != std::string("bad ") + role) continue;
    cause = fmt::format("because {} {}. {}", columns->chosen, is_missing ? "is empty" : "cannot be read",
                        Remedy(role, *columns));
  }
  summary.warnings.push_back(fmt::format("{} of {} were skipped {}", Count(most.count), Counted(total, "row"), cause));
}

bool SomeItemHasTwoUsers(const EventLog& log, const Peers& peers) {
  constexpr int32_t kNobody = -1;
  std::vector<int32_t> first_user(log.items.size(), kNobody);
  bool found = false;
  for (int64_t event = 0; event < log.size() && !found; ++event) {
    int32_t& first = first_user[log.item[event]];
    if (first == kNobody) first = log.user[event];
    found = first != log.user[event];
  }
  if (peers.Any(found)) return true;
  std::vector<int64_t> holders(first_user.size());
  std::ranges::transform(first_user, holders.begin(), [](int32_t user) { return user != kNobody; });
  peers.SumEach(holders);
  return std::ranges::any_of(holders, [](int64_t count) { return count > 1; });
}

void CheckShape(const EventLog& log, int64_t events, const ColumnAdvice& advice, const Peers& peers,
                LogSummary& summary) {
  const auto warn = [&](std::string_view finding, std::string_view role, const ColumnAdvice::Columns& columns) {
    summary.warnings.push_back(fmt::format("{}, so there is little to learn. The {} is {}. {}", finding, role,
                                           columns.chosen, Remedy(role, columns)));
  };
  const int64_t users = peers.Sum(int64_t{log.users.size()});
  if (log.items.size() == 1) {
    warn("The log has only one item", "item", advice.item);
  } else if (users == 1) {
    warn("The log has only one user", "user", advice.user);
  } else if (!SomeItemHasTwoUsers(log, peers)) {
    warn("No item has two users", "item", advice.item);
  } else if (users == events) {
    warn("No user has two events", "user", advice.user);
  }
}

}  // namespace

void CheckResult(const EventLog& log, const ColumnAdvice& advice, const Peers& peers, LogSummary& summary) {
  if (advice.user.chosen.empty()) return;
  const int64_t events = peers.Sum(log.size());
  CheckSkippedRows(events + log.guest_events(), advice, summary);
  if (advice.checks_shape && events >= kRowsToJudge) CheckShape(log, events, advice, peers, summary);
}

}  // namespace walnut::data
