// The steps of a question by id, for a server, which adds live events and blocked items in between.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "models/retrieval/retrieval.h"
#include "walnut/model.h"

namespace walnut::models {

// ListOptions in terms of one side's rows.
class Filter {
 public:
  Filter(const ModelData& model, const ListOptions& options, Side side = Side::kItems);

  RowOptions rows() const { return {.n = n_, .include_seen = include_seen_, .allowed = allowed_}; }
  const std::vector<std::string>& unknown() const { return unknown_; }

  Rankings Many(Rankings rankings) const;
  Ranking One(const Rankings& rankings) const;

 private:
  void Mark(const std::vector<std::string>& ids, uint8_t allowed);
  void Require(const ModelData& model, const Condition& condition);

  const data::Ids& ids_;
  int64_t n_;
  bool include_seen_;
  std::vector<uint8_t> allowed_;
  std::vector<std::string> unknown_;
};

// `what` is "user" or "item". Throws NotFound.
int32_t RequireRow(std::string_view id, const data::Ids& known, std::string_view what);

// Throws FailedPrecondition, saying that the model has no `lack`.
void RequirePersonal(const ModelData& model, std::string_view lack);

// Whether it is a sequence model that cannot tell this type of event from none.
bool LacksType(const ModelData& model, std::string_view type);

// Events without times happen now, and an item without a rating counts as one that the user rates highest. Each item
// and type that the model lacks is added to `unknown`.
std::vector<PastEvent> EventsOf(const ModelData& model, const History& history, std::vector<std::string>& unknown);

// Keeps the first of each.
void DropRepeats(std::vector<std::string>& unknown);

// What the model holds of a user, as its kind folds it in.
std::vector<PastEvent> HistoryOf(const ModelData& model, int32_t user);

Explanation ExplainEvents(const ModelData& model, std::span<const PastEvent> history, std::string_view item);

}  // namespace walnut::models
