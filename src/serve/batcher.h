#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "serve/http.h"
#include "serve/served_model.h"
#include "serve/workers.h"

namespace walnut::serve {

// Lets requests that arrive together share one pass over the items. There is no timer: a pass is queued for the workers
// behind the requests already there, and serves every list submitted before it starts.
class Batcher {
 public:
  static constexpr int64_t kLongestList = 100;  // A longer list would slow down the others in its pass.

  // A request's list, waiting for the next pass.
  struct PendingList {
    std::shared_ptr<const ServedModel> served;
    models::Query query;  // The list has no filter.
    int64_t n = 0;
    // Gets the pass's lists and this one's index. The list may be longer than n.
    std::function<Response(const ServedModel&, const Rankings&, int64_t)> answer;
    Responder respond;
  };

  explicit Batcher(Workers& workers) : workers_(workers) {}

  void Submit(PendingList pending);

  int64_t passes() const { return passes_; }
  int64_t lists() const { return lists_; }

 private:
  void RunWaiting();
  void RunPass(std::span<PendingList> batch);

  Workers& workers_;
  std::atomic<int64_t> passes_ = 0;
  std::atomic<int64_t> lists_ = 0;
  std::mutex mutex_;
  std::vector<PendingList> waiting_;
};

}  // namespace walnut::serve
