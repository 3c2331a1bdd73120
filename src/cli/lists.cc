#include "cli/lists.h"

#include <algorithm>
#include <limits>

#include "core/errors.h"
#include "core/progress.h"
#include "jobs/parse.h"

namespace walnut::cli {

void StreamLists(int64_t count, const Model& model, const ListOptions& options, Console& console,
                 FunctionRef<Rankings(RowRange)> ask, FunctionRef<void(int64_t, const Rankings&, int64_t)> print) {
  constexpr int64_t kEntriesInBlock = 1 << 17;
  constexpr int64_t kLeastBlock = 16;
  const int64_t length = std::clamp<int64_t>(model.info().items, 1, options.n);
  const int64_t block = std::max(kEntriesInBlock / length, kLeastBlock);
  Stage stage("ranking", count);
  for (int64_t begin = 0; begin < count && console.has_reader(); begin += block) {
    const Rankings lists = ask({begin, std::min(begin + block, count)});
    if (begin == 0) console.Warn(jobs::UnknownWarning(lists.unknown));
    for (int64_t q = 0; q < lists.size(); ++q) print(begin + q, lists, q);
    stage.Advance(lists.size());
  }
}

bool AsksForVisitor(const Invocation& invocation, std::vector<std::string_view> others) {
  const bool has_features = invocation.Has(kFeaturesFlag.name);
  others.insert(others.begin() + 1, has_features ? kFeaturesFlag.name : kHistoryFlag.name);
  invocation.RequireOneOf(others);
  return has_features || invocation.Has(kHistoryFlag.name);
}

History HistoryOf(const Invocation& invocation) {
  constexpr double kLargest = std::numeric_limits<float>::max();
  History history = {.items = invocation.All(kHistoryFlag.name), .types = invocation.All(kTypesFlag.name)};
  for (const std::string& text : invocation.All(kValuesFlag.name)) {
    try {
      history.values.push_back(static_cast<float>(jobs::ParseNumber(text, -kLargest, kLargest)));
    } catch (const jobs::UsageError&) {
      throw jobs::UsageError("--values takes numbers; got " + Quoted(text));
    }
  }
  for (const std::string& text : invocation.All(kTimesFlag.name)) {
    try {
      history.times.push_back(jobs::ParseTime(text));
    } catch (const jobs::UsageError& expected) {
      throw jobs::UsageError(fmt::format("--times takes {}; got {}", expected.what(), Quoted(text)));
    }
  }
  for (const std::string& text : invocation.All(kFeaturesFlag.name)) {
    try {
      auto [column, value] = jobs::ParseCondition(text);
      history.features.push_back({std::move(column), std::move(value)});
    } catch (const jobs::UsageError&) {
      throw jobs::UsageError("--features takes COLUMN=VALUE, such as age=31; got " + Quoted(text));
    }
  }
  for (const auto& [flag, what] :
       {std::pair{kValuesFlag.name, "number"}, {kTypesFlag.name, "kind"}, {kTimesFlag.name, "time"}}) {
    if (!invocation.Has(flag) || invocation.All(flag).size() == history.items.size()) continue;
    throw jobs::UsageError(fmt::format("{} takes a {} for each of the {} items of --history; got {}", flag, what,
                                       history.items.size(), invocation.All(flag).size()));
  }
  return history;
}

}  // namespace walnut::cli
