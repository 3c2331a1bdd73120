// The routes that list users, or show one.

#include <algorithm>

#include "core/progress.h"
#include "jobs/parse.h"
#include "models/retrieval/questions.h"
#include "models/retrieval/seen_items.h"
#include "models/retrieval/user_lists.h"
#include "serve/list_answers.h"
#include "serve/list_requests.h"

namespace walnut::serve {
namespace {

JsonWriter UserList(const Ranking& list) {
  JsonWriter json;
  json.Array("users");
  for (const Scored& user : list.items) json.Object().Set("user", user.id).Set("score", user.score).End();
  json.End().Set("source", Name(list.source));
  return json;
}

// Erased users are known only by their tombstones, so each user who would be listed has to be looked up.
Visitor VisitorAt(const ServedModel& served, int32_t row) {
  CheckCancelled();
  return served.Find(std::string(served.model().UserId(row)));
}

// The model's own report would tell an erased user from one who never was.
std::vector<std::string> UnknownUsers(const ServedModel& served, const ListOptions& options) {
  std::vector<std::string> named = options.only.value_or(std::vector<std::string>());
  named.insert(named.end(), options.exclude.begin(), options.exclude.end());
  models::DropRepeatedNames(named);
  std::erase_if(named, [&](const std::string& id) {
    CheckCancelled();
    return served.Find(id).row != models::kUnknownRow;
  });
  return named;
}

}  // namespace

void SimilarUsers(const RequestContext& context) {
  const ServedModel& served = *context.served;
  const Visitor visitor = served.Find(context.given["user"].text);
  if (visitor.row == models::kUnknownRow) throw NoUser(context);
  const auto is_kept = [&](int32_t row) { return VisitorAt(served, row).row != models::kUnknownRow; };
  const Ranking list = models::SimilarUsersOf(served.model(), visitor.id, ListOptionsOf(context.given), is_kept);
  JsonWriter json = UserList(list);
  context.respond(Finish(json, list.unknown));
}

void Audience(const RequestContext& context) {
  const ServedModel& served = *context.served;
  const ListOptions options = ListOptionsOf(context.given);
  const std::string& id = context.given["item"].text;
  const int32_t item = models::RequireRow(served.model(), models::Side::kItems, id);
  const auto may_want_it = [&](int32_t row) {
    const Visitor visitor = VisitorAt(served, row);
    const auto has_it = [&](const auto& events) {
      return std::ranges::count(events, item, &models::PastEvent::item) > 0;
    };
    return visitor.row != models::kUnknownRow &&
           (options.include_seen || !(has_it(visitor.news) || has_it(visitor.hidden)));
  };
  const Ranking list = models::AudienceOf(served.model(), id, options, may_want_it);
  JsonWriter json = UserList(list);
  StampOf(context, ListRoute::kAudience).Add(served, list.source, list.items.empty(), json);
  context.respond(Finish(json, UnknownUsers(served, options)));
}

void ShowHistory(const RequestContext& context) {
  const ListOptions page = ListOptionsOf(context.given);
  const std::vector<std::string> shown = ShownColumnsOf(context);
  const ItemWriter writer = {context.served->model(), shown};
  Visitor visitor = context.served->Find(context.given["user"].text);
  visitor.news.insert(visitor.news.end(), visitor.hidden.begin(), visitor.hidden.end());
  if (!visitor.is_known()) throw NoUser(context);
  const std::vector<SeenItem> items = models::SeenItemsOf(writer.model, visitor.row, visitor.news);

  JsonWriter json;
  json.Set("user", visitor.id).Set("count", items.size()).Array("items");
  for (int64_t i = page.offset; i < std::min(page.offset + page.n, std::ssize(items)); ++i) {
    const SeenItem& item = items[i];
    writer.AddItem(item.row, std::nullopt, json.Object());
    if (item.strength) json.Set("strength", *item.strength);
    if (item.time) json.Set("time", jobs::SpellTime(*item.time));
    if (!item.strength) json.Raw("hidden", "true");
    json.End();
  }
  context.respond(json.Finish());
}

}  // namespace walnut::serve
