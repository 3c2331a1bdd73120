// Sorts requests into queues by the work that they need. Each queue has its own threads, so a cheap request never waits
// behind a costly one.
#pragma once

namespace walnut::serve {

struct RequestContext;

// A request starts in the queue that its size suggests. Once its arguments are parsed, it may move to a later one.
enum class Queue {
  kQuick,   // About one scan of the items, or less.
  kSlow,    // One costly question, or a few questions together.
  kBatch,   // Many questions together.
  kUpload,  // A change with a large body.
};

// Each estimates the work of the routes of one sort, at a small fraction of its cost.
Queue QueueForOneUser(const RequestContext& context);
Queue QueueForBatch(const RequestContext& context);
Queue QueueForPairs(const RequestContext& context);
Queue QueueForSimilarItems(const RequestContext& context);
Queue QueueForCart(const RequestContext& context);
Queue QueueForUserLists(const RequestContext& context);
Queue QueueForExplanation(const RequestContext& context);
Queue QueueForSearch(const RequestContext& context);

}  // namespace walnut::serve
