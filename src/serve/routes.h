// The table of routes, which drives the dispatch, the validation of arguments and /openapi.json.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "serve/arguments.h"
#include "serve/queues.h"
#include "serve/service.h"

namespace walnut::serve {

// What a route's function gets for one request.
struct RequestContext {
  Argument given;
  Backend& backend;
  std::shared_ptr<const ServedModel> served;  // The model of the user whom a question names, or else the main one.
  const Responder& respond;                   // A route that answers after it returns must copy this.
  Lineup lineup;
  std::optional<uint16_t> group;  // That user's group in the trial, if there is one.
};

struct Route {
  std::string_view method;
  std::string_view path;  // It may end in "{name}", which is then the route's only argument.
  std::string_view name;
  std::string_view summary;
  Permission needs;
  Field takes;                                      // The arguments: in the body of a POST, and otherwise in the URL.
  std::string_view gives;                           // The response: the name of a schema, or a media type.
  void (*run)(const RequestContext&);               // Either throws, or responds now or later.
  Queue (*queue)(const RequestContext&) = nullptr;  // Null if the route is quick whatever its arguments.

  bool has_body() const { return method == "POST"; }
  bool may_omit_body() const {
    return has_body() && needs == Permission::kWrite && std::ranges::none_of(takes.members, &Field::required);
  }
  bool has_path_part() const { return path.ends_with('}'); }
  std::string_view fixed_path() const { return path.substr(0, path.find('{')); }
};

std::span<const Route> Routes();

// In questions.cc.
void Recommend(const RequestContext& context);
void SimilarItems(const RequestContext& context);
void Together(const RequestContext& context);
void RankItems(const RequestContext& context);
void PredictOne(const RequestContext& context);
void PredictPairs(const RequestContext& context);
void Explain(const RequestContext& context);
void SearchItems(const RequestContext& context);

// In batch_question.cc.
void RecommendBatch(const RequestContext& context);

// In user_questions.cc.
void SimilarUsers(const RequestContext& context);
void Audience(const RequestContext& context);
void ShowHistory(const RequestContext& context);

// In changes.cc.
void PostEvents(const RequestContext& context);
void BlockItems(const RequestContext& context);
void UnblockItems(const RequestContext& context);
void ListBlocked(const RequestContext& context);
void EraseUser(const RequestContext& context);
Response NotStored();  // The answer to a change that the journal could not take.

// In item_changes.cc.
void PostItems(const RequestContext& context);

// In openapi.cc.
void DescribeApi(const RequestContext& context);

}  // namespace walnut::serve
