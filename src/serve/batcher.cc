#include "serve/batcher.h"

#include <algorithm>
#include <utility>

#include "serve/json.h"

namespace walnut::serve {

void Batcher::Submit(PendingList pending) {
  const std::lock_guard lock(mutex_);
  if (waiting_.empty()) workers_.Post([this] { RunWaiting(); });
  waiting_.push_back(std::move(pending));
}

void Batcher::RunWaiting() {
  std::vector<PendingList> batch;
  {
    const std::lock_guard lock(mutex_);
    batch.swap(waiting_);
  }
  // Each model needs a pass of its own, as in a trial or around a reload. These lists have no rules, so changed cells
  // do not divide them.
  for (auto first = batch.begin(); first != batch.end();) {
    const auto end = std::partition(
        first + 1, batch.end(), [&](const PendingList& pending) { return pending.served->ScoresLike(*first->served); });
    RunPass({first, end});
    first = end;
  }
}

void Batcher::RunPass(std::span<PendingList> batch) {
  ++passes_;
  lists_ += std::ssize(batch);
  size_t answered = 0;
  try {
    const ServedModel& served = *batch.front().served;
    std::vector<models::Query> queries;
    int64_t n = 0;
    for (PendingList& pending : batch) {
      queries.push_back(std::move(pending.query));
      n = std::max(n, pending.n);
    }
    const Rankings lists = served.Recommend(queries, {.limits = {.n = n}});
    for (; answered < batch.size(); ++answered)
      batch[answered].respond(batch[answered].answer(*batch[answered].served, lists, answered));
  } catch (const std::exception& error) {
    for (const PendingList& pending : batch.subspan(answered)) pending.respond(ErrorResponse(error));
  }
}

}  // namespace walnut::serve
