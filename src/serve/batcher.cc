#include "serve/batcher.h"

#include <algorithm>
#include <utility>

#include "serve/json.h"

namespace walnut::serve {

void Batcher::Submit(Job job) {
  const std::lock_guard lock(mutex_);
  if (waiting_.empty()) workers_.Post([this] { RunWaiting(); });
  waiting_.push_back(std::move(job));
}

void Batcher::RunWaiting() {
  std::vector<Job> jobs;
  {
    const std::lock_guard lock(mutex_);
    jobs.swap(waiting_);
  }
  // Around a reload they have different models.
  for (auto first = jobs.begin(); first != jobs.end();) {
    const auto end = std::find_if(first, jobs.end(), [&](const Job& job) { return job.served != first->served; });
    RunPass({first, end});
    first = end;
  }
}

void Batcher::RunPass(std::span<Job> jobs) {
  ++passes_;
  lists_ += std::ssize(jobs);
  size_t answered = 0;
  try {
    const ServedModel& served = *jobs.front().served;
    std::vector<models::Query> queries;
    int64_t n = 0;
    for (Job& job : jobs) {
      queries.push_back(std::move(job.query));
      n = std::max(n, job.n);
    }
    const Rankings lists = served.Recommend(queries, {.n = n});
    for (; answered < jobs.size(); ++answered) jobs[answered].respond(jobs[answered].answer(served, lists, answered));
  } catch (const std::exception& error) {
    for (const Job& job : jobs.subspan(answered)) job.respond(ErrorResponse(error));
  }
}

}  // namespace walnut::serve
