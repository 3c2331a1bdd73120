// The routes that ask the model something.

#include <algorithm>
#include <map>
#include <utility>

#include "core/errors.h"
#include "core/progress.h"
#include "jobs/parse.h"

#include "models/retrieval/questions.h"
#include "serve/json.h"
#include "serve/routes.h"

namespace walnut::serve {
namespace {

using models::Filter;
using models::kUnknownRow;
using models::Query;
using Strings = std::vector<std::string>;

int64_t CountOf(const RequestContext& context) {
  const Argument* n = context.given.Find("n");
  return n != nullptr ? static_cast<int64_t>(n->number) : ListOptions().n;
}

Filter FilterOf(const RequestContext& context) {
  ListOptions options = {.n = CountOf(context),
                         .include_seen = context.given["include_seen"].number != 0,
                         .exclude = context.given["exclude"].texts(),
                         .only_cold = context.given["only_cold"].number != 0};
  if (const Argument* only = context.given.Find("only")) options.only = only->texts();
  for (const Argument& condition : context.given["where"].parts)
    options.where.push_back(jobs::ParseCondition(condition.text));
  try {
    return Filter(context.served->model(), options);
  } catch (const Error& error) {  // The request is well formed, and it is the model that lacks the column.
    if (error.code() == ErrorCode::kFailedPrecondition) throw;
    throw NotFound("{}", error.what());
  }
}

// A site may send a user's features with every request. They count only until a training has learnt from the user.
void TakeFeatures(const RequestContext& context, Visitor& visitor, Strings& unknown) {
  const Model& model = context.served->model();
  std::vector<Feature> given;
  for (const Argument& feature : context.given["features"].parts) {
    auto [column, value] = jobs::ParseCondition(feature.text);
    given.push_back({std::move(column), std::move(value)});
  }
  if (given.empty() || (visitor.row != kUnknownRow && models::FeaturesOf(model, visitor.row).view().rows() == 0))
    return;
  models::UserFeatures features = models::FeaturesOf(model, given, unknown);
  if (models::TellsAnything(features)) visitor.features = std::move(features);
}

// Returns the request's user, if it names one, with the request's history added to their events.
Visitor VisitorOf(const RequestContext& context, Strings& unknown) {
  const Argument* user = context.given.Find("user");
  Visitor visitor = user != nullptr ? context.served->Find(user->text) : Visitor();
  const Model& model = context.served->model();
  const int64_t now = visitor.news.empty() ? model.info().latest_time.value_or(0) : visitor.news.back().time;
  for (const Argument& step : context.given["history"].parts) {
    History one = {.items = {step["item"].text}, .types = {step["type"].text}};
    if (const Argument* value = step.Find("value")) one.values = {static_cast<float>(value->number)};
    if (const Argument* time = step.Find("time")) one.times = {time->time};
    for (models::PastEvent event : models::EventsOf(model, one, unknown)) {
      if (!event.is_timed) event.time = std::max(event.time, now);
      visitor.Add(event);
    }
    visitor.id.clear();  // This is not the user as the server knows them.
  }
  TakeFeatures(context, visitor, unknown);
  models::DropRepeatedNames(unknown);
  return visitor;
}

Error NoUser(const RequestContext& context) {
  return NotFound("the model has no user {}", Quoted(context.given["user"].text));
}

void AddItem(const Model& model, int32_t row, std::optional<float> score, JsonWriter& json) {
  json.Set("item", model.ItemId(row));
  if (score) json.Set("score", *score);
  if (const std::string_view title = model.Title(row); !title.empty()) json.Set("title", title);
  if (model.IsCold(row)) json.Raw("cold", "true");
}

void AddList(const Model& model, const Rankings& lists, int64_t q, int64_t n, JsonWriter& json) {
  json.Array("items");
  for (int64_t i = lists.offsets[q]; i < std::min(lists.offsets[q] + n, lists.offsets[q + 1]); ++i) {
    AddItem(model, lists.rows[i], lists.scores[i], json.Object());
    json.End();
  }
  json.End().Set("source", Name(lists.sources[q]));
}

Response Finish(JsonWriter& json, const Strings& unknown) {
  if (!unknown.empty()) json.Texts("unknown", unknown);
  return json.Finish();
}

// Scores pairs. It looks up and folds in each user only once, since that costs far more than a score.
class Predictor {
 public:
  explicit Predictor(const ServedModel& served) : served_(served) {}

  void Add(const Argument& pair, JsonWriter& json) {
    const Model& model = served_.model();
    const std::optional<int32_t> item = model.FindItem(pair["item"].text);
    const User* user = item ? &Find(pair["user"].text) : nullptr;
    json.Set("user", pair["user"].text).Set("item", pair["item"].text);
    if (item && model.IsCold(*item)) json.Raw("cold", "true");
    if (user == nullptr || !user->is_known) {
      json.Raw("score", "null").Raw("source", "null");
    } else if (user->fold_in) {
      json.Set("score", models::ScoreItem(model, *user->fold_in, *item)).Set("source", Name(Source::kFoldIn));
    } else {
      json.Set("score", *model.Predict(pair["user"].text, pair["item"].text));
      json.Set("source", Name(user->is_cold ? Source::kFeatures : Source::kModel));
    }
  }

 private:
  struct User {
    bool is_known = false;
    bool is_cold = false;
    std::optional<Query> fold_in;  // Only for a user with live events.
  };

  const User& Find(const std::string& given) {
    const auto [place, is_new] = users_.try_emplace(served_.UserId(given));
    if (is_new) {
      CheckCancelled();
      const Visitor visitor = served_.Find(given);
      place->second.is_known = visitor.is_known();
      place->second.is_cold = models::IsColdUser(served_.model(), visitor.row);
      if (!visitor.news.empty()) place->second.fold_in = served_.QueryOf(visitor);
    }
    return place->second;
  }

  const ServedModel& served_;
  std::map<std::string, User> users_;
};

}  // namespace

void Recommend(const RequestContext& context) {
  const Filter filter = FilterOf(context);
  const models::RowOptions options = filter.rows();
  Strings unknown;
  Query query = context.served->QueryOf(VisitorOf(context, unknown));
  if (options.include_seen) query.seen.clear();
  unknown.insert(unknown.end(), filter.unknown().begin(), filter.unknown().end());
  auto answer = [n = options.limits.n, unknown = std::move(unknown)](const ServedModel& served, const Rankings& lists,
                                                                     int64_t q) {
    JsonWriter json;
    AddList(served.model(), lists, q, n, json);
    return Finish(json, unknown);
  };
  if (!options.limits.has_filter() && options.limits.n <= Batcher::kLongestList) {
    context.backend.batcher.Submit(
        {context.served, std::move(query), options.limits.n, std::move(answer), context.respond});
  } else {
    context.respond(answer(*context.served, context.served->Recommend({&query, 1}, options), 0));
  }
}

void RecommendBatch(const RequestContext& context) {
  constexpr int64_t kMostEntries = 100'000;
  constexpr int64_t kListsPerPass = 256;  // The work can be cancelled between passes.
  const Filter filter = FilterOf(context);
  const Strings users = context.given["users"].texts();
  if (std::ssize(users) * std::min(CountOf(context), context.served->model().info().items) > kMostEntries) {
    throw FailedPrecondition("a batch gives at most {} items in all; ask for fewer users or a smaller n", kMostEntries);
  }
  const ServedModel& served = *context.served;
  std::map<std::string, int64_t> lists;  // The number of each user's list. A user who is repeated has only one.
  std::vector<Rankings> passes;
  std::vector<Query> queries;
  for (const std::string& user : users) {
    if (!lists.try_emplace(served.UserId(user), std::ssize(lists)).second) continue;
    CheckCancelled();
    queries.push_back(served.QueryOf(served.Find(user)));
    if (std::ssize(queries) == kListsPerPass)
      passes.push_back(served.Recommend(std::exchange(queries, {}), filter.rows()));
  }
  if (!queries.empty()) passes.push_back(served.Recommend(queries, filter.rows()));
  JsonWriter json;
  json.Array("lists");
  for (const std::string& user : users) {
    CheckCancelled();
    const int64_t list = lists.at(served.UserId(user));
    AddList(served.model(), passes[list / kListsPerPass], list % kListsPerPass, CountOf(context),
            json.Object().Set("user", user));
    json.End();
  }
  context.respond(Finish(json.End(), filter.unknown()));
}

void SimilarItems(const RequestContext& context) {
  const Model& model = context.served->model();
  const int32_t row = models::RowForNeighbours(model, models::Side::kItems, context.given["item"].text);
  const Filter filter = FilterOf(context);
  JsonWriter json;
  AddList(model, context.served->Similar(row, filter.rows().limits), 0, CountOf(context), json);
  context.respond(Finish(json, filter.unknown()));
}

void SimilarUsers(const RequestContext& context) {
  const ServedModel& served = *context.served;
  const Visitor visitor = served.Find(context.given["user"].text);
  if (visitor.row == kUnknownRow) throw NoUser(context);
  // Erased users are known only by their tombstones, so the list is made longer until enough others are left.
  std::vector<Scored> users;
  for (int64_t asked = CountOf(context);; asked *= 4) {
    users = served.model().SimilarUsers(visitor.id, {.n = asked}).items;
    const bool is_everyone = std::ssize(users) < asked;
    std::erase_if(users, [&](const Scored& user) {
      CheckCancelled();
      return served.Find(user.id).row == kUnknownRow;
    });
    if (is_everyone || std::ssize(users) >= CountOf(context)) break;
  }
  users.resize(std::min(std::ssize(users), CountOf(context)));
  JsonWriter json;
  json.Array("users");
  for (const Scored& user : users) json.Object().Set("user", user.id).Set("score", user.score).End();
  context.respond(json.End().Set("source", Name(Source::kModel)).Finish());
}

void PredictOne(const RequestContext& context) {
  JsonWriter json;
  Predictor(*context.served).Add(context.given, json);
  context.respond(json.Finish());
}

void PredictPairs(const RequestContext& context) {
  Predictor predictor(*context.served);
  JsonWriter json;
  json.Array("pairs");
  for (const Argument& pair : context.given["pairs"].parts) {
    predictor.Add(pair, json.Object());
    json.End();
  }
  context.respond(json.Finish());
}

void Explain(const RequestContext& context) {
  const Model& model = context.served->model();
  Strings unknown;
  const Visitor visitor = VisitorOf(context, unknown);
  if (!visitor.is_known() && !visitor.id.empty()) throw NoUser(context);
  const std::vector<models::PastEvent> history = context.served->HistoryOf(visitor);
  const models::UserFeatures features = context.served->FeaturesOf(visitor);
  const Explanation why = models::ExplainEvents(model, history, context.given["item"].text, features);
  const Source source = history.empty() && models::TellsAnything(features) ? Source::kFeatures : Source::kFoldIn;
  JsonWriter json;
  AddItem(model, *model.FindItem(context.given["item"].text), why.score, json);
  if (!why.reasons.empty()) json.Texts("reasons", why.reasons);
  json.Set("base", why.base).Array("contributions");
  for (const Scored& part : why.contributions) {
    AddItem(model, part.row, part.score, json.Object());
    json.End();
  }
  context.respond(Finish(json.End().Set("source", Name(source)), unknown));
}

void SearchItems(const RequestContext& context) {
  const Model& model = context.served->model();
  const models::ItemMatches matches = models::FindItems(model, context.given["q"].text, CountOf(context));
  JsonWriter json;
  json.Set("matches", matches.count).Array("items");
  for (const int32_t row : matches.best) {
    AddItem(model, row, std::nullopt, json.Object());
    json.End();
  }
  context.respond(json.Finish());
}

}  // namespace walnut::serve
