#include "serve/served_model.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/hash.h"
#include "data/read/journal_log.h"
#include "models/blocks.h"
#include "models/history.h"
#include "models/retrieval/filter.h"
#include "models/retrieval/questions.h"

namespace walnut::serve {
namespace {

using models::kUnknownRow;
using models::PastEvent;

constexpr size_t kFollowedUsers = 1 << 14;

uint64_t LatestSession(const Model& model, int32_t user) {
  if (user == kUnknownRow || !model.info().has_sessions) return data::kNoSession;
  const std::vector<PastEvent> history = models::HistoryOf(model, user);
  return history.empty() ? data::kNoSession : history.back().session;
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

ServedModel::Caches::Caches(Model first)
    : model(std::move(first)), followed(models::Follow(model) ? kFollowedUsers : 0) {}

ServedModel::ServedModel(Model model, ModelIdentity identity, const LiveState& live, bool exact)
    : model_(std::move(model)),
      identity_(identity),
      live_(live),
      position_(models::JournalPosition(model_, live.origin())),
      expected_lists_(exact ? 1 : models::kEndlessLists),
      scan_(models::PrepareScan(model_, expected_lists_)),
      caches_(std::make_shared<Caches>(model_)) {
  models::PrepareFilters(model_);
  models::PrepareCarts(model_);
  // The first fold-in computes what later ones share, and no request should wait for that.
  if (model_.info().items > 0) QueryOf({.news = {{.time = model_.info().latest_time.value_or(0)}}});
}

std::shared_ptr<const ServedModel> ServedModel::WithCellsOf(Model changed) const {
  auto copy = std::make_shared<ServedModel>(*this);
  copy->model_ = std::move(changed);
  return copy;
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
  const ModelInfo& info = model_.info();
  Visitor visitor = {.id = UserId(user), .row = model_.FindUser(user).value_or(kUnknownRow)};
  std::vector<PastEvent> events;
  const bool may_use_row = live_.Read(visitor.id, position_, [&](const io::JournalRecord& record) {
    const std::optional<int32_t> item = model_.FindItem(record.item);
    const std::optional<data::EventSignal> signal = data::SignalOf(record, info.read_options);
    if (!item || !signal) return;
    events.push_back({.item = *item,
                      .value = signal->value,
                      .time = info.latest_time ? record.time : 0,
                      .type = models::FindType(model_, record.type),
                      .is_timed = info.latest_time.has_value(),
                      .session = info.has_sessions ? data::SessionKey(record.session) : data::kNoSession,
                      .only_hides = signal->only_hides});
  });
  if (!may_use_row) visitor.row = kUnknownRow;
  if (events.empty()) return visitor;
  std::ranges::stable_sort(events, {}, &PastEvent::time);
  uint64_t session = LatestSession(model_, visitor.row);
  for (PastEvent& event : events) {
    if (models::HoldsEvent(model_, visitor.row, event)) continue;
    if (!event.only_hides && event.value >= 0)
      event.starts_visit = std::exchange(session, event.session) != event.session;
    visitor.Add(event);
  }
  return visitor;
}

std::vector<PastEvent> ServedModel::HistoryOf(const Visitor& visitor) const {
  return models::LearntHistory(model_, visitor.row, visitor.news);
}

models::UserFeatures ServedModel::FeaturesOf(const Visitor& visitor) const {
  return visitor.has_features() ? visitor.features : models::FeaturesOf(model_, visitor.row);
}

models::Query ServedModel::QueryOf(const Visitor& visitor) const {
  const bool is_as_stored = visitor.news.empty() && !visitor.has_features();
  models::Query query = is_as_stored ? models::QueryOfUser(model_, visitor.row) : FoldIn(visitor);
  if (!is_as_stored) models::AlsoHide(model_, visitor.row, visitor.news, query);
  if (!visitor.hidden.empty()) models::AlsoHide(model_, kUnknownRow, visitor.hidden, query);
  return query;
}

// A follower only adds events, so it cannot serve a user whose news hold a return or meet one.
models::Query ServedModel::FoldIn(const Visitor& visitor) const {
  const std::vector<PastEvent> history = HistoryOf(visitor);
  const int64_t stored = visitor.row == kUnknownRow ? 0 : models::HistoryLength(model_, visitor.row);
  const bool has_every_event = std::ssize(history) == stored + std::ssize(visitor.news);
  if (caches_->followed.empty() || visitor.id.empty() || !has_every_event) {
    return models::QueryOfHistory(model_, history, FeaturesOf(visitor));
  }
  return models::QueryOfEncoding(model_, Follow(visitor), history);
}

models::Encoding ServedModel::Follow(const Visitor& visitor) const {
  Followed& place = caches_->followed[Hash(visitor.id) % kFollowedUsers];
  const std::lock_guard lock(place.mutex);
  std::unique_ptr<models::Follower> follower = std::move(place.follower);
  if (follower && place.news <= visitor.news.size() && place.digest == DigestOf(visitor, place.news)) {
    for (const PastEvent& event : std::span(visitor.news).subspan(place.news)) follower->Add(event);
  } else {
    follower = models::Follow(caches_->model);
    for (const PastEvent& event : HistoryOf(visitor)) follower->Add(event);
  }
  models::Encoding encoding = follower->Encode();
  place.follower = std::move(follower);
  place.news = visitor.news.size();
  place.digest = DigestOf(visitor, place.news);
  return encoding;
}

std::shared_ptr<const ServedModel::Mask> ServedModel::InStock() const {
  const std::lock_guard lock(caches_->stock_mutex);
  if (const uint64_t version = live_.stock_version(); version != caches_->stock_version) {
    const std::span<const uint8_t> of_model = models::BlocksOf(model_).in_stock.span();
    Mask mask(of_model.begin(), of_model.end());
    const data::Ids& blocked = models::BlocksOf(model_).items;
    for (int32_t i = 0; i < blocked.size(); ++i) {
      const std::optional<int32_t> row = model_.FindItem(blocked.Key(i));
      if (!row || models::BlocksOf(model_).delisted.Find(model_.ItemId(*row)) != kUnknownRow) continue;
      if (live_.WasUnblocked(blocked.Key(i)) || live_.WasUnblocked(model_.ItemId(*row))) mask[*row] = 1;
    }
    live_.ReadBlocked("", [&](const std::string& item) {
      if (const std::optional<int32_t> row = model_.FindItem(item)) {
        mask.resize(model_.info().items, 1);
        mask[*row] = 0;
      }
      return true;
    });
    caches_->stock = std::make_shared<const Mask>(std::move(mask));
    caches_->stock_version = version;
  }
  return caches_->stock;
}

bool ServedModel::CameBlocked(const std::string& item) const {
  return models::BlocksOf(model_).items.Find(item) != kUnknownRow;
}

Rankings ServedModel::Recommend(std::span<const models::Query> queries, models::RowOptions options) const {
  const std::shared_ptr<const Mask> in_stock = InStock();
  options.limits.in_stock = *in_stock;
  options.limits.expected_lists = expected_lists_;
  return models::ListsFor(model_, queries, options);
}

Rankings ServedModel::Similar(int32_t item, models::RowOptions options) const {
  const std::shared_ptr<const Mask> in_stock = InStock();
  options.limits.in_stock = *in_stock;
  return models::NeighbourLists(model_, {&item, 1}, options);
}

Rankings ServedModel::Together(const models::Cart& cart, models::RowOptions options) const {
  const std::shared_ptr<const Mask> in_stock = InStock();
  options.limits.in_stock = *in_stock;
  return models::ListForCart(model_, cart, options);
}

}  // namespace walnut::serve
