// The one table of routes, from which come the dispatch, the checks on arguments and /openapi.json.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "serve/arguments.h"
#include "serve/service.h"

namespace walnut::serve {

struct Call {
  Argument given;
  Backend& backend;
  std::shared_ptr<const ServedModel> served;
  const Responder& respond;  // To answer later, copy it.
};

struct Route {
  std::string_view method;
  std::string_view path;  // It may end in "{name}", which is then the one thing that the route takes.
  std::string_view name;
  std::string_view summary;
  Permission needs;
  Field takes;               // In the body of a POST, and otherwise in the URL.
  std::string_view gives;    // The name of a schema, or a media type.
  void (*run)(const Call&);  // Either throws or responds, now or later.

  bool has_body() const { return method == "POST"; }
  bool has_path_part() const { return path.ends_with('}'); }
  std::string_view fixed_path() const { return path.substr(0, path.find('{')); }
};

std::span<const Route> Routes();

// In questions.cc.
void Recommend(const Call& call);
void RecommendBatch(const Call& call);
void SimilarItems(const Call& call);
void SimilarUsers(const Call& call);
void PredictOne(const Call& call);
void PredictPairs(const Call& call);
void Explain(const Call& call);
void SearchItems(const Call& call);

// In changes.cc.
void PostEvents(const Call& call);
void Block(const Call& call);
void Unblock(const Call& call);
void ListBlocked(const Call& call);
void EraseUser(const Call& call);

// In openapi.cc.
void DescribeApi(const Call& call);

}  // namespace walnut::serve
