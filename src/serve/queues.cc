#include "serve/queues.h"

#include <algorithm>
#include <set>

#include "models/retrieval/questions.h"
#include "serve/list_requests.h"

namespace walnut::serve {
namespace {

// Each of these takes a few milliseconds at most.
constexpr int64_t kQuickEvents = 1000;         // The events that are folded in.
constexpr int64_t kQuickConditionBytes = 256;  // The text of all conditions and features.
constexpr int64_t kQuickGivenItems = 1000;
constexpr int64_t kQuickCartItems = 20;
constexpr int64_t kQuickNeighbours = 100'000;     // The items that are scanned in float.
constexpr int64_t kQuickSearchProduct = 100'000;  // The items times the length of the words.

constexpr int64_t kSlowUsers = 16;
constexpr int64_t kSlowEvents = 25'000;  // This is more than one user's live events and one request's history together.
constexpr int64_t kEventsPerSolve = 16;  // What a fold-in costs apart from its events.

Queue SlowIf(bool is_slow) { return is_slow ? Queue::kSlow : Queue::kQuick; }

// Returns roughly how many events a fold-in would read, or zero if the user's stored encoding will do. `user` may be
// empty. The count of live events stops once it rules out the quick queue, unless `most` is higher.
int64_t EventsToFoldIn(const ServedModel& served, const std::string& user, int64_t given, int64_t most = kQuickEvents) {
  if (user.empty()) return given;
  const int64_t news = given + served.CountLiveEvents(user, most + 1);
  if (news == 0) return 0;
  const std::optional<int32_t> row = served.model().FindUser(user);
  return kEventsPerSolve + news + (row ? models::HistoryLength(served.model(), *row) : 0);
}

Queue QueueForFoldIns(const ServedModel& served, const std::set<std::string>& users) {
  int64_t events = 0;
  for (const std::string& user : users) {
    events += EventsToFoldIn(served, user, 0, kSlowEvents);
    if (events > kSlowEvents) return Queue::kBatch;
  }
  return SlowIf(events > kQuickEvents);
}

// Returns how far down the ranking a list has to look, apart from its caps.
int64_t DepthOf(const Argument& given) {
  auto depth = static_cast<int64_t>(given["n"].number + given["offset"].number);
  if (given.Find("boost") == nullptr) return depth;
  for (const Boost& boost : ListOptionsOf(given).boost) depth += std::abs(boost.places);
  return depth;
}

bool HasSlowFilter(const Argument& given) {
  int64_t bytes = 0;
  for (const std::string_view field : {"where", "boost", "features"}) {
    for (const Argument& condition : given[field].parts) bytes += std::ssize(condition.text);
  }
  return bytes > kQuickConditionBytes || DepthOf(given) > Batcher::kLongestList ||
         std::ssize(given["items"].parts) > kQuickGivenItems;
}

}  // namespace

Queue QueueForOneUser(const RequestContext& context) {
  const Argument& given = context.given;
  return SlowIf(HasSlowFilter(given) ||
                EventsToFoldIn(*context.served, given["user"].text, std::ssize(given["history"].parts)) > kQuickEvents);
}

Queue QueueForBatch(const RequestContext& context) {
  if (std::ssize(context.given["users"].parts) > kSlowUsers) return Queue::kBatch;
  const std::vector<std::string> users = context.given["users"].texts();
  return std::max(Queue::kSlow, QueueForFoldIns(*context.served, {users.begin(), users.end()}));
}

Queue QueueForPairs(const RequestContext& context) {
  std::set<std::string> users;
  for (const Argument& pair : context.given["pairs"].parts) users.insert(pair["user"].text);
  return QueueForFoldIns(*context.served, users);
}

Queue QueueForSimilarItems(const RequestContext& context) {
  return SlowIf(HasSlowFilter(context.given) || context.served->model().info().items > kQuickNeighbours);
}

// A cart with too few baskets is filled up with similar items.
Queue QueueForCart(const RequestContext& context) {
  return std::max(QueueForSimilarItems(context), SlowIf(std::ssize(context.given["items"].parts) > kQuickCartItems));
}

// Besides scanning the users, these routes look up each listed user in the live state.
Queue QueueForUserLists(const RequestContext& context) {
  return context.given["n"].number > kMostCount ? Queue::kBatch : Queue::kSlow;
}

// An explanation reads the whole history, even if nothing has been added to it.
Queue QueueForExplanation(const RequestContext& context) {
  const int64_t given = std::max<int64_t>(1, std::ssize(context.given["history"].parts));
  return SlowIf(EventsToFoldIn(*context.served, context.given["user"].text, given) > kQuickEvents);
}

Queue QueueForSearch(const RequestContext& context) {
  const int64_t length = 1 + std::ssize(context.given["q"].text);
  return SlowIf(context.served->model().info().items * length > kQuickSearchProduct);
}

}  // namespace walnut::serve
