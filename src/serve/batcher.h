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

// Lets requests that arrive together share one pass over the items. Nothing waits on a clock: the pass joins the
// workers' queue behind the requests that are already there, and takes all that have come by its turn.
class Batcher {
 public:
  static constexpr int64_t kLongestList = 100;  // A longer one would slow down the others of its pass.

  struct PendingList {
    std::shared_ptr<const ServedModel> served;
    models::Query query;  // For a list with no filter.
    int64_t n = 0;
    std::function<Response(const ServedModel&, const Rankings&, int64_t)> answer;  // The list may be longer than n.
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
