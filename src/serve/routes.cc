#include "serve/routes.h"

#include "jobs/jobs.h"
#include "jobs/parse.h"
#include "serve/json.h"
#include "serve/measure/reports.h"
#include "serve/retraining/version_routes.h"

namespace walnut::serve {
namespace {

using enum Permission;
using enum Type;

constexpr std::string_view kPage =
#include "page.html.inc"
    ;

void ShowPage(const RequestContext& context) {
  context.respond({.body = std::string(kPage),
                   .content_type = "text/html; charset=utf-8",
                   .headers =
                       "Content-Security-Policy: default-src 'none'; script-src 'unsafe-inline'; style-src "
                       "'unsafe-inline'; img-src data:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
                       "frame-ancestors 'none'; require-trusted-types-for 'script'\r\n"});
}

void ShowHealth(const RequestContext& context) { context.respond(JsonWriter().Set("status", "ok").Finish()); }

void ShowModel(const RequestContext& context) {
  const LiveState::Counts live = context.backend.recorder.live().counts();
  JsonWriter json;
  json.Raw("model", jobs::InspectModel(context.served->model()).json).Set("version", Version());
  json.Set("scan", context.served->scan()).Set("reloads", context.backend.models.counts().reloads);
  json.Set("fingerprint", context.served->fingerprint());
  json.Set("written", jobs::SpellTime(context.served->identity().written));
  json.Object("live").Set("journal", context.backend.recorder.has_journal()).Set("users", live.users);
  json.Set("events", live.events).Set("blocked_items", live.blocked_items).Set("erased_users", live.erased_users);
  json.Set("changed_items", live.changed_items);
  context.respond(json.Finish());
}

void ShowMetrics(const RequestContext& context) {
  const Backend& backend = context.backend;
  const LiveState::Counts live = backend.recorder.live().counts();
  const Reloader::Counts loads = backend.models.counts();
  const int64_t refusals = loads.refusals + (backend.candidate ? backend.candidate->models.counts().refusals : 0);
  std::vector<prometheus::MetricFamily> metrics = backend.metrics.Collect();
  metrics.push_back(GaugeMetric("connections", "Open connections.", backend.connections));
  metrics.push_back(CounterMetric("shared_passes_total", "Passes over the items for requests without filters.",
                                  backend.batcher.passes()));
  metrics.push_back(CounterMetric("shared_lists_total", "Lists that those passes made.", backend.batcher.lists()));
  metrics.push_back(GaugeMetric("model_users", "Users in the model.", context.served->model().info().users));
  metrics.push_back(GaugeMetric("model_items", "Items in the model.", context.served->model().info().items));
  metrics.push_back(CounterMetric("reloads_total", "Models loaded after the first.", loads.reloads));
  metrics.push_back(CounterMetric("reload_failures_total", "Model files refused.", refusals));
  metrics.push_back(CounterMetric("events_total", "Events accepted.", backend.events));
  metrics.push_back(GaugeMetric("live_events", "Events in memory.", live.events));
  metrics.push_back(GaugeMetric("live_users", "Users with events in memory.", live.users));
  metrics.push_back(GaugeMetric("live_bytes", "Memory that counts against --live-memory.", live.bytes));
  metrics.push_back(
      CounterMetric("evicted_events_total", "Events that left memory to make room.", live.evicted_events));
  metrics.push_back(GaugeMetric("blocked_items", "Blocked items.", live.blocked_items));
  metrics.push_back(CounterMetric("item_changes_total", "Changes to items accepted.", backend.item_changes));
  metrics.push_back(GaugeMetric("changed_items", "Items with changes in memory.", live.changed_items));
  metrics.push_back(GaugeMetric("erased_users", "Erased users.", live.erased_users));
  AddMeasuredMetrics(context, metrics);
  AddRetrainingMetrics(backend, metrics);
  context.respond({.body = MetricsText(metrics), .content_type = "text/plain; version=0.0.4; charset=utf-8"});
}

Field Takes(std::vector<Field> fields, const std::vector<Field>& more = {}) {
  fields.insert(fields.end(), more.begin(), more.end());
  return {.members = std::move(fields)};
}

Field Optional(Field field) {
  field.required = false;
  return field;
}

Field Rules(std::string_view name, std::string_view help, int64_t most, std::string_view example,
            std::string_view pattern) {
  return {.name = name, .type = kRule, .help = help, .most = most, .example = example, .pattern = pattern};
}

std::vector<Route> MakeRoutes() {
  constexpr int64_t kInUrl = 500;
  constexpr int64_t kInBody = 10'000;
  constexpr int64_t kMostUsers = 1000;
  constexpr int64_t kMostConditions = 16;
  constexpr int64_t kMostFeatures = 64;
  const Field user = {"user", kId, "A user's id.", true};
  const Field item = {"item", kId, "An item's id.", true};
  const Field items = {"items", kId, "Items' ids.", true, kInBody};
  const Field value = {"value", kValue, "A quantity, a weight or a rating, as in the training log."};
  const Field type = {"type", kText, "The kind of event, such as buy, as the training log names it."};
  const Field n = {"n", kCount, "The length of the list, 10 by default."};
  const Field seen = {"include_seen", kSwitch, "Whether the user's own items may come back."};
  const Field history = {
      "history", kObject, "What a visitor did, oldest first. With a user, it follows theirs.",
      false,     kInBody, {item, value, type, {"time", kTime, "When it happened, for a model with times."}}};
  const Field features =
      Rules("features", "Who a new visitor is, for a model with user features.", kMostFeatures, "age=31", "^[^=]+=");
  const Field only_seen = {"only_seen", kSwitch, "Nothing but the user's own items."};
  const Field offset = {"offset", kOffset, "How many to leave out at the start, for a later page."};
  const Field show = {"show", kText, "The attributes to give with each item.", false, models::kMostShownColumns};
  const Field with_id = {"with_answer_id", kSwitch, "Whether each list in the body has its answer_id."};
  const Field event_fields =
      Takes({user,
             item,
             value,
             type,
             {"session", kId, "The visit, for a sequence model that was trained with --session-column."},
             {"time", kTime, "When it happened, by default now. A later time counts as now."},
             {"id", kId, "Of a user's events with one id, only the first counts."},
             {"answer_id", kId, "The list that led to the event, which then counts as a click on it."}});
  const auto filters = [&](int64_t most) {
    return std::vector<Field>{
        n,
        {"only", kId, "Nothing but these items.", false, most},
        {"exclude", kId, "Never these items.", false, most},
        Rules("where", "Conditions on attributes that must all hold: =, !=, <, <=, >, >=, same:COLUMN or other:COLUMN.",
              kMostConditions, "genre=jazz", "^[^=]+[=<>]|^(same|other):"),
        {"only_cold", kSwitch, "Nothing but cold items, which have features and no events."},
        Rules("max_per", "At most so many items with one value of a column.", models::kMostCaps, "brand=2",
              R"(^[\s\S]+=[1-9][0-9]{0,8}$)"),
        Rules("boost", "Conditions, each with the places by which its items move up.", models::kMostBoosts,
              "brand=acme:3", R"(^([^=]+[=<>]|same:|other:)[\s\S]*:[-+]?([0-9]{1,3}|1000)$)"),
        {"pin", kId, "These items come first, if the filters allow them.", false, models::kMostPins},
        offset,
        show,
        with_id};
  };
  const auto audience = [&](int64_t most) {
    return std::vector<Field>{item,
                              {n.name, kLargeCount, n.help},
                              offset,
                              {"only", kId, "Nothing but these users.", false, most},
                              {"exclude", kId, "Never these users.", false, most},
                              {"include_seen", kSwitch, "Whether users who have the item may be listed."},
                              with_id};
  };
  // clang-format off
  return {
      {"GET", "/v1/recommend", "recommend", "The best items for a user.",
       kRead, Takes({user, features, seen, only_seen}, filters(kInUrl)), "List", Recommend, QueueForOneUser},
      {"POST", "/v1/recommend", "recommendForHistory", "The best items for a history, a user, or both.",
       kRead, Takes({history, Optional(user), features, seen, only_seen}, filters(kInBody)),
       "List", Recommend, QueueForOneUser},
      {"POST", "/v1/recommend/batch", "recommendBatch", "A list for each of many users.",
       kRead, Takes({{"users", kId, "Users' ids.", true, kMostUsers}, seen, only_seen}, filters(kInBody)),
       "Lists", RecommendBatch, QueueForBatch},
      {"GET", "/v1/similar", "similar", "An item's neighbours, by cosine.",
       kRead, Takes({item}, filters(kInUrl)), "List", SimilarItems, QueueForSimilarItems},
      {"GET", "/v1/similar/users", "similarUsers", "A user's neighbours, by the cosine of their stored factors.",
       kRead, Takes({user, n}), "Users", SimilarUsers, QueueForUserLists},
      {"POST", "/v1/together", "together", "What goes in one basket with these items.",
       kRead, Takes({{"items", kId, "The items of the cart.", true, models::kMostCartItems}}, filters(kInBody)),
       "List", Together, QueueForCart},
      {"GET", "/v1/audience", "audience", "The users most likely to want an item, less those who have it.",
       kRead, Takes(audience(kInUrl)), "Users", Audience, QueueForUserLists},
      {"POST", "/v1/audience", "audienceAmong", "The same, with room for longer lists of users.",
       kRead, Takes(audience(kInBody)), "Users", Audience, QueueForUserLists},
      {"GET", "/v1/rank", "rank", "Given items, all of them, in a user's order.",
       kRead, Takes({user, {"items", kId, "Items' ids.", true, kInUrl}, features, show, with_id}),
       "List", RankItems, QueueForOneUser},
      {"POST", "/v1/rank", "rankForHistory", "The same for a history, a user, or both.",
       kRead, Takes({items, Optional(user), history, features, show, with_id}), "List", RankItems, QueueForOneUser},
      {"GET", "/v1/history", "history", "A user's items, live events included, the latest first.",
       kRead, Takes({user, n, offset, show}), "History", ShowHistory, QueueForExplanation},
      {"GET", "/v1/predict", "predict", "The score of one pair.",
       kRead, Takes({user, item}), "Prediction", PredictOne, QueueForOneUser},
      {"POST", "/v1/predict", "predictPairs", "The scores of many pairs.",
       kRead, Takes({{"pairs", kObject, "The pairs.", true, kMostUsers, {user, item}}}),
       "Predictions", PredictPairs, QueueForPairs},
      {"GET", "/v1/explain", "explain", "Which of a user's items lead to an item's score.",
       kRead, Takes({user, item}), "Explanation", Explain, QueueForExplanation},
      {"POST", "/v1/explain", "explainForHistory", "The same for a history, a user, or both.",
       kRead, Takes({item, history, Optional(user), features}), "Explanation", Explain, QueueForExplanation},
      {"GET", "/v1/items", "searchItems", "Items whose title or id holds the words, the most popular first.",
       kRead, Takes({{"q", kText, "Words to look for."}, n, show}), "Items", SearchItems, QueueForSearch},
      {"POST", "/v1/items", "postItems", "Add items or change their attributes, for the next answer to obey.",
       kWrite, Takes({{"items", kObject, "The items. A later change to a cell wins.", true, kInBody,
                       {item, {"attributes", kCells, "The new cells, by column. Null clears one."}}}}),
       "ItemsReceipt", PostItems},
      {"GET", "/v1/model", "model", "The model's facts, and the size of the live state.",
       kRead, {}, "Model", ShowModel},
      {"GET", "/v1/measurements", "measurements", "Answers, clicks and conversions by route, source and model.",
       kRead, {}, "Measurements", ShowMeasurements},
      {"GET", "/v1/timeline", "timeline", "Traffic, latency, fallbacks and clicks over time.",
       kRead, Takes({{"hours", kCount, "How far to look back, 1 by default. The server keeps 24."}}),
       "Timeline", ShowTimeline},
      {"GET", "/v1/trial", "trial", "How the candidate compares with the main model.", kRead, {}, "Trial", ShowTrial},
      {"POST", "/v1/events", "postEvents", "Record events, which change their users' next answers.",
       kWrite, Takes({{"events", kObject, "The events, oldest first.", true, kInBody, event_fields.members}}),
       "Receipt", PostEvents},
      {"GET", "/v1/blocked", "listBlocked", "The blocked items in byte order, up to 1,000 at a time.",
       kRead, Takes({{"after", kText, "The last item of the page before."}}), "Blocked", ListBlocked},
      {"POST", "/v1/block", "block", "Keep items out of every list.",
       kWrite, Takes({items}), "Changed", BlockItems},
      {"POST", "/v1/unblock", "unblock", "Let blocked items back in.",
       kWrite, Takes({items}), "Changed", UnblockItems},
      {"DELETE", "/v1/users/{user}", "eraseUser", "Erase a user from the answers and the journal.",
       kWrite, Takes({user}), "Erased", EraseUser},
      {"POST", "/v1/retrain", "retrain", "Start a retraining from the current version and the journal.",
       kWrite, Takes({{"force", kSwitch, "Whether to train without news, and serve the model even if it is refused."}}),
       "Started", StartRetraining},
      {"GET", "/v1/versions", "versions", "The stored versions, and the latest retrainings that made none.",
       kRead, {}, "Versions", ListVersions},
      {"POST", "/v1/rollback", "rollback", "Serve another stored version, with the later events on top.",
       kWrite, Takes({{"version", kSerial, "By default the one that the current version replaced."}}),
       "RolledBack", RollBack, QueueForUpkeep},
      {"POST", "/v1/discard", "discard", "Delete the events that arrived in a period, unless the model holds them.",
       kWrite, Takes({{"from", kTime, "The start of the period, by the server's clock.", true},
                      {"to", kTime, "Its end, by default now."}}),
       "Discarded", DiscardEvents, QueueForUpkeep},
      {"GET", "/metrics", "metrics", "Counts and latencies, for Prometheus.", kRead, {}, "text/plain", ShowMetrics},
      {"GET", "/healthz", "health", "Whether the server is up.", kNone, {}, "Health", ShowHealth},
      {"GET", "/openapi.json", "openapi", "This description.", kNone, {}, "application/json", DescribeApi},
      {"GET", "/", "page", "A page on which to try the model, and a dashboard.",
       kNone, {}, "text/html", ShowPage},
  };
  // clang-format on
}

}  // namespace

std::span<const Route> Routes() {
  static const std::vector<Route> routes = MakeRoutes();
  return routes;
}

}  // namespace walnut::serve
