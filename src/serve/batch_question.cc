// The route that makes lists for many users at once.

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <utility>

#include "core/errors.h"
#include "core/progress.h"
#include "models/history.h"
#include "serve/list_answers.h"
#include "serve/list_requests.h"

namespace walnut::serve {
namespace {

// The lists that one model makes for a batch. A user who is repeated has only one.
class BatchLists {
 public:
  // Throws if the rules do not suit the model, or if the answer could be too large.
  BatchLists(const Argument& given, const ServedModel& served)
      : served_(served), filter_(FilterOf(given, served.model())), shown_(ShownColumnsOf(given, served.model())) {
    constexpr int64_t kMostEntries = 100'000;
    const int64_t entries = std::ssize(given["users"].parts) * std::min(n(), served.model().info().items);
    if (entries * (1 + std::ssize(shown_)) > kMostEntries) {
      throw FailedPrecondition("a batch gives at most {} items{} in all; ask for fewer users or a smaller n",
                               kMostEntries, shown_.empty() ? "" : " and attributes");
    }
  }

  void Add(const std::string& user) {
    if (!numbers_.try_emplace(served_.UserId(user), std::ssize(numbers_)).second) return;
    CheckCancelled();
    queries_.push_back(served_.QueryOf(served_.Find(user)));
    if (std::ssize(queries_) == kListsPerPass) RunPass();
  }

  void RunPass() {
    if (!queries_.empty()) passes_.push_back(served_.Recommend(std::exchange(queries_, {}), filter_.rows()));
  }

  // Requires a RunPass after the last Add.
  void Write(const std::string& user, const AnswerStamp& stamp, JsonWriter& json) const {
    const int64_t number = numbers_.at(served_.UserId(user));
    const Rankings& lists = passes_[number / kListsPerPass];
    ItemWriter{served_.model(), shown_}.AddList(lists, number % kListsPerPass, n(), json);
    stamp.Add(served_, lists, number % kListsPerPass, json);
  }

  const models::Filter& filter() const { return filter_; }

 private:
  static constexpr int64_t kListsPerPass = 256;  // The work can be cancelled between passes.

  int64_t n() const { return filter_.rows().limits.n; }

  const ServedModel& served_;
  const models::Filter filter_;
  const std::vector<std::string> shown_;
  std::map<std::string, int64_t> numbers_;  // The number of each user's list.
  std::vector<models::Query> queries_;      // For the next pass.
  std::vector<Rankings> passes_;
};

}  // namespace

void RecommendBatch(const RequestContext& context) {
  const Lineup& lineup = context.lineup;
  const std::vector<std::string> users = context.given["users"].texts();
  BatchLists of_main(context.given, *lineup.main);
  std::optional<BatchLists> of_candidate;
  const auto lists_of = [&](const Assignment& assignment) -> BatchLists& {
    if (assignment.served == lineup.main) return of_main;
    return of_candidate ? *of_candidate : of_candidate.emplace(context.given, *lineup.candidate);
  };
  for (const std::string& user : users) lists_of(lineup.For(user)).Add(user);
  of_main.RunPass();
  if (of_candidate) of_candidate->RunPass();

  JsonWriter json;
  json.Array("lists");
  for (const std::string& user : users) {
    CheckCancelled();
    const Assignment assignment = lineup.For(user);
    AnswerStamp stamp = StampOf(context, ListRoute::kBatch);
    stamp.group = assignment.group;
    lists_of(assignment).Write(user, stamp, json.Object().Set("user", user));
    json.End();
  }
  std::vector<std::string> unknown = of_main.filter().unknown();
  if (of_candidate) {
    std::ranges::copy(of_candidate->filter().unknown(), std::back_inserter(unknown));
    models::DropRepeatedNames(unknown);
  }
  context.respond(Finish(json.End(), unknown));
}

}  // namespace walnut::serve
