// The routes that ask the model about items.

#include <algorithm>
#include <map>
#include <utility>

#include "core/errors.h"
#include "core/progress.h"
#include "jobs/warnings.h"
#include "models/retrieval/questions.h"
#include "serve/list_answers.h"
#include "serve/list_requests.h"

namespace walnut::serve {
namespace {

using models::Filter;
using models::kUnknownRow;
using models::Query;
using Strings = std::vector<std::string>;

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
  auto answer = [n = options.limits.n, unknown = std::move(unknown), shown = ShownColumnsOf(context),
                 stamp = StampOf(context, ListRoute::kRecommend)](const ServedModel& served, const Rankings& lists,
                                                                  int64_t q) {
    JsonWriter json;
    ItemWriter{served.model(), shown}.AddList(lists, q, n, json);
    stamp.Add(served, lists, q, json);
    return Finish(json, unknown);
  };
  if (options.is_plain() && options.limits.n <= Batcher::kLongestList) {
    context.backend.batcher.Submit(
        {context.served, std::move(query), options.limits.n, std::move(answer), context.respond});
  } else {
    context.respond(answer(*context.served, context.served->Recommend({&query, 1}, options), 0));
  }
}

void SimilarItems(const RequestContext& context) {
  const Model& model = context.served->model();
  const int32_t row = models::RowForNeighbours(model, models::Side::kItems, context.given["item"].text);
  const Filter filter = FilterOf(context, std::span(&row, 1));
  const Strings shown = ShownColumnsOf(context);
  const Rankings lists = context.served->Similar(row, filter.rows());
  JsonWriter json;
  ItemWriter{model, shown}.AddList(lists, 0, filter.rows().limits.n, json);
  StampOf(context, ListRoute::kSimilar).Add(*context.served, lists, 0, json);
  context.respond(Finish(json, filter.unknown()));
}

void Together(const RequestContext& context) {
  const Model& model = context.served->model();
  const models::Cart cart(model, context.given["items"].texts());
  const Filter filter = FilterOf(context, cart.rows);
  const Strings shown = ShownColumnsOf(context);
  const Rankings lists = context.served->Together(cart, filter.rows());
  JsonWriter json;
  ItemWriter{model, shown}.AddList(lists, 0, filter.rows().limits.n, json);
  StampOf(context, ListRoute::kTogether).Add(*context.served, lists, 0, json);
  if (const std::string warning = jobs::NoBasketsWarning(model.info()); !warning.empty()) json.Set("warning", warning);
  context.respond(Finish(json, cart.UnknownWith(filter)));
}

void RankItems(const RequestContext& context) {
  const Strings shown = ShownColumnsOf(context);
  const ItemWriter writer = {context.served->model(), shown};
  Strings unknown;
  const Query query = context.served->QueryOf(VisitorOf(context, unknown));
  const Ranking list = models::RankFor(writer.model, query, context.given["items"].texts());
  unknown.insert(unknown.end(), list.unknown.begin(), list.unknown.end());
  JsonWriter json;
  json.Array("items");
  for (const Scored& item : list.items) {
    if (item.row == kUnknownRow) {
      json.Object().Set("item", item.id).Set("score", item.score);
    } else {
      writer.AddItem(item.row, item.score, json.Object());
    }
    json.End();
  }
  json.End().Set("source", Name(list.source));
  StampOf(context, ListRoute::kRank).Add(*context.served, list.source, list.items.empty(), json);
  context.respond(Finish(json, unknown));
}

void PredictOne(const RequestContext& context) {
  JsonWriter json;
  Predictor(*context.served).Add(context.given, json);
  context.respond(json.Finish());
}

void PredictPairs(const RequestContext& context) {
  std::map<const ServedModel*, Predictor> predictors;  // A trial has two.
  JsonWriter json;
  json.Array("pairs");
  for (const Argument& pair : context.given["pairs"].parts) {
    const Assignment assignment = context.lineup.For(pair["user"].text);
    predictors.try_emplace(assignment.served.get(), *assignment.served).first->second.Add(pair, json.Object());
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
  ItemWriter{model}.AddItem(*model.FindItem(context.given["item"].text), why.score, json);
  if (!why.reasons.empty()) json.Texts("reasons", why.reasons);
  json.Set("base", why.base).Array("contributions");
  for (const Scored& part : why.contributions) {
    ItemWriter{model}.AddItem(part.row, part.score, json.Object());
    json.End();
  }
  context.respond(Finish(json.End().Set("source", Name(source)), unknown));
}

void SearchItems(const RequestContext& context) {
  const Model& model = context.served->model();
  const Strings shown = ShownColumnsOf(context);
  const models::ItemMatches matches = models::FindItems(model, context.given["q"].text, ListOptionsOf(context.given).n);
  JsonWriter json;
  json.Set("matches", matches.count).Array("items");
  for (const int32_t row : matches.best) {
    ItemWriter{model, shown}.AddItem(row, std::nullopt, json.Object());
    json.End();
  }
  context.respond(json.Finish());
}

}  // namespace walnut::serve
