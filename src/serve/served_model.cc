#include "serve/served_model.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <utility>

#include "core/hash.h"
#include "data/read/journal_log.h"
#include "models/retrieval/queries.h"

namespace walnut::serve {
namespace {

using models::kUnknownRow;
using models::ModelData;
using models::PastEvent;

constexpr size_t kFollowedUsers = 1 << 14;

struct LiveEvent : PastEvent {
  uint64_t session;
};

uint64_t LastSession(const ModelData& model, int32_t user) {
  const models::Timelines& timelines = model.timelines;
  if (user == kUnknownRow || timelines.sessions.empty()) return data::kNoSession;
  const int64_t end = timelines.offsets[user + 1];
  return end > timelines.offsets[user] ? timelines.sessions[end - 1] : data::kNoSession;
}

// By the rule of an update: the model may have the event from the site's own log.
bool HasAlready(const ModelData& model, int32_t user, const PastEvent& event) {
  if (user == kUnknownRow || !model.info.latest_time) return false;
  const std::span<const int32_t> items = model.pairs.ItemsOf(user);
  const auto place = std::ranges::lower_bound(items, event.item);
  return place != items.end() && *place == event.item &&
         event.time <= model.pairs.time(model.pairs.offsets[user] + (place - items.begin()));
}

uint64_t DigestOf(const Visitor& visitor, size_t news) {
  uint64_t digest = Hash(visitor.id, visitor.row);
  for (const PastEvent& event : std::span(visitor.news).first(news)) {
    digest = Mix(Mix(Mix(digest + event.item) + event.time) + std::bit_cast<uint32_t>(event.value));
    digest = Mix(digest + 2 * static_cast<uint64_t>(event.type) + event.starts_visit);
  }
  return digest;
}

}  // namespace

ServedModel::ServedModel(Model model, const LiveState& live, bool exact)
    : model_(std::move(model)),
      live_(live),
      position_(models::DataOf(model_).JournalPosition(live.origin())),
      followed_(models::KindOf(model_.info().settings).Follow(models::DataOf(model_)) ? kFollowedUsers : 0) {
  const MatrixView<const float> items = model_.item_factors();
  if (!exact && kernels::Int8Items::Suits(items)) int8_items_.emplace(items);
  // So that no request waits for what the first fold-in computes.
  if (items.rows() > 0) QueryOf({.news = {{.time = models::DataOf(model_).pairs.latest_time}}});
}

std::string ServedModel::UserId(const std::string& id) const {
  const std::optional<int32_t> row = model_.FindUser(id);
  return row ? std::string(model_.UserId(*row)) : id;
}

std::string ServedModel::ItemId(const std::string& id) const {
  const std::optional<int32_t> row = model_.FindItem(id);
  return row ? std::string(model_.ItemId(*row)) : id;
}

Visitor ServedModel::Find(const std::string& user) const {
  const ModelData& model = models::DataOf(model_);
  Visitor visitor = {.id = UserId(user), .row = model.users.Find(user)};
  std::vector<LiveEvent> events;
  const bool may_use_row = live_.Read(visitor.id, position_, [&](const io::JournalRecord& record) {
    const int32_t item = model.items.Find(record.item);
    const std::optional<float> value = data::ValueOf(record, model.info.read_options);
    if (item == kUnknownRow || !value) return;
    const bool is_timed = model.info.latest_time.has_value();
    events.push_back({{item, *value, is_timed ? record.time : 0, FindType(model, record.type), is_timed},
                      model.info.has_sessions ? data::SessionKey(record.session) : data::kNoSession});
  });
  if (!may_use_row) visitor.row = kUnknownRow;
  std::ranges::stable_sort(events, {}, &PastEvent::time);
  uint64_t session = LastSession(model, visitor.row);
  for (LiveEvent& event : events) {
    if (HasAlready(model, visitor.row, event)) continue;
    event.starts_visit = std::exchange(session, event.session) != event.session;
    visitor.news.push_back(event);
  }
  return visitor;
}

std::vector<PastEvent> ServedModel::HistoryOf(const Visitor& visitor) const {
  std::vector<PastEvent> history;
  if (visitor.row != kUnknownRow) history = models::HistoryOf(models::DataOf(model_), visitor.row);
  history.insert(history.end(), visitor.news.begin(), visitor.news.end());
  return history;
}

models::Query ServedModel::QueryOf(const Visitor& visitor) const {
  if (visitor.news.empty()) return models::QueryOfUser(models::DataOf(model_), visitor.row);
  if (followed_.empty() || visitor.id.empty())
    return models::QueryOfHistory(models::DataOf(model_), HistoryOf(visitor));
  return models::QueryOfVector(models::DataOf(model_), Follow(visitor), HistoryOf(visitor));
}

std::vector<float> ServedModel::Follow(const Visitor& visitor) const {
  Followed& place = followed_[Hash(visitor.id) % followed_.size()];
  const std::lock_guard lock(place.mutex);
  std::unique_ptr<models::Follower> follower = std::move(place.follower);
  if (follower && place.news <= visitor.news.size() && place.digest == DigestOf(visitor, place.news)) {
    for (const PastEvent& event : std::span(visitor.news).subspan(place.news)) follower->Add(event);
  } else {
    follower = models::KindOf(model_.info().settings).Follow(models::DataOf(model_));
    for (const PastEvent& event : HistoryOf(visitor)) follower->Add(event);
  }
  std::vector<float> vector(model_.item_factors().cols());
  follower->Vector(vector);
  place.follower = std::move(follower);
  place.news = visitor.news.size();
  place.digest = DigestOf(visitor, place.news);
  return vector;
}

std::shared_ptr<const ServedModel::Mask> ServedModel::InStock(std::span<const uint8_t> allowed) const {
  std::unique_lock lock(stock_mutex_);
  if (const uint64_t version = live_.stock_version(); version != stock_version_) {
    Mask mask;
    live_.ReadBlocked("", [&](const std::string& item) {
      if (const std::optional<int32_t> row = model_.FindItem(item)) {
        mask.resize(model_.info().items, 1);
        mask[*row] = 0;
      }
      return true;
    });
    stock_ = std::make_shared<const Mask>(std::move(mask));
    stock_version_ = version;
  }
  std::shared_ptr<const Mask> stock = stock_;
  lock.unlock();
  if (allowed.empty()) return stock;
  Mask both(allowed.begin(), allowed.end());
  std::ranges::transform(*stock, allowed, both.begin(), std::bit_and());
  return std::make_shared<const Mask>(std::move(both));
}

Rankings ServedModel::Recommend(std::span<const models::Query> queries, const models::RowOptions& options) const {
  const std::shared_ptr<const Mask> allowed = InStock(options.allowed);
  return models::TopItemsFor(models::DataOf(model_), queries,
                             {.n = options.n,
                              .include_seen = options.include_seen,
                              .allowed = *allowed,
                              .int8_items = int8_items_ ? &*int8_items_ : nullptr});
}

Rankings ServedModel::Similar(int32_t item, const models::RowOptions& options) const {
  const std::shared_ptr<const Mask> allowed = InStock(options.allowed);
  return models::Neighbours(models::DataOf(model_), models::Side::kItems, {&item, 1},
                            {.n = options.n, .allowed = *allowed});
}

}  // namespace walnut::serve
