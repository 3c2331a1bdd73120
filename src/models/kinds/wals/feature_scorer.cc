#include "models/kinds/wals/feature_scorer.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "als/sparse_ridge.h"
#include "core/errors.h"
#include "core/parallel.h"
#include "kernels/finite.h"
#include "kernels/rowwise.h"
#include "models/cold.h"
#include "models/model_data.h"

namespace walnut::models::wals {
namespace {

// A user's features count as much as this many of the user's events.
constexpr double kEventsLikeFeatures = 3;

class FeatureScorer final : public AlternatingScorer {
 public:
  FeatureScorer(FactorPair factors, const Settings& settings, const als::AnyObjective& objective,
                FeatureWeights weights)
      : AlternatingScorer(std::move(factors), settings, objective), weights_(std::move(weights)) {}

  Encoding EncodeDescribed(const ModelData& model, std::span<const PastEvent> history,
                           const kernels::SparseRow& features) const override {
    const Encoding of_history = EncodeHistory(model, history);
    std::vector<float> vector(VectorOf(of_history).begin(), VectorOf(of_history).end());
    AddUserFeatures(features, vector);
    return EncodingOfVector(std::move(vector));
  }

  // An item whose last user is gone is cold again, and keeps nothing that it has learnt from them.
  std::shared_ptr<const Scorer> AfterForget(const ModelData& model, const KeptRows& kept) const override {
    Matrix<float> items = GatherRows(vectors().items.view(), kept.items);
    if (const std::vector<int32_t> cold = ColdRows(model, Side::kItems); !cold.empty()) {
      ScatterRows(weights_.items.Vectors(ItemRows(model, cold).view(), settings().features).view(), cold, items.view());
    }
    Matrix<float> users = GatherRows(vectors().users.view(), kept.users);
    for (const int32_t user : ColdRows(model, Side::kUsers)) {
      std::ranges::fill(users.Row(user), 0);
      AddUserFeatures(FeaturesOfUser(model, user).view().Row(0), users.Row(user));
    }
    FactorPair rest = {Factors(std::move(users)), Factors(std::move(items))};
    if (!kernels::AllFinite(rest.users.elements()) || !kernels::AllFinite(rest.items.elements())) {
      throw DataLoss("the model is damaged: the weights of its features are too large; train it again");
    }
    return WithFactors(std::move(rest));
  }

  void Save(PartWriter& part) const override {
    AlternatingScorer::Save(part);
    if (has_item_features()) weights_.items.Save(part.Within("cold_items."));
    if (!weights_.users.elements().empty()) part.AddMatrix("cold_users.weights", weights_.users);
  }

 private:
  bool has_item_features() const { return !weights_.items.means.elements().empty(); }

  static als::SparseMatrix ItemRows(const ModelData& model, std::span<const int32_t> items) {
    return model.item_features.Rows(model.attributes, model.items, items);
  }

  std::shared_ptr<const Scorer> WithFactors(FactorPair factors) const override {
    return std::make_shared<FeatureScorer>(std::move(factors), settings(), objective(), weights_);
  }

  void AddUserFeatures(const kernels::SparseRow& row, std::span<float> vector) const {
    if (!features::HasTokens(row)) return;
    for (int64_t e = 0; e < row.size(); ++e)
      kernels::Combine(1, vector, row.value(e), weights_.users.Row(row.columns[e]), vector);
  }

  void SolveRows(const ModelData& model, const RowsToSolve& task, const als::RowSolver& solver,
                 MatrixView<float> out) const override {
    if (task.side == Side::kItems && has_item_features()) return SolveItems(model, task, solver, out);
    solver.Solve(task.entries, task.fixed, out);
    if (task.side == Side::kItems) return;
    ParallelFor(out.rows(), 256, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        const als::SparseMatrix features = FeaturesOfUser(model, task.rows[i]);
        if (features.view().rows() > 0) AddUserFeatures(features.view().Row(0), out.Row(i));
      }
    });
  }

  // The solution for one or two events is far shorter than the cold vector, so that a first sale would lower an item's
  // scores. An item therefore starts from its cold vector plus what its events alone say, and moves on by degrees.
  void SolveItems(const ModelData& model, const RowsToSolve& task, const als::RowSolver& solver,
                  MatrixView<float> out) const {
    const als::SparseMatrix rows = ItemRows(model, task.rows);
    solver.Solve(task.entries, task.fixed, out, weights_.items.Means(rows.view()).view());
    Matrix<float> of_events(out.rows(), out.cols());
    solver.Solve(task.entries, task.fixed, of_events.view());
    Matrix<float> early = weights_.items.Vectors(rows.view(), settings().features);
    for (int64_t i = 0; i < out.rows(); ++i) {
      if (model.attributes.ids.Find(model.items.Key(task.rows[i])) == kUnknownRow) continue;
      const float warmth = Warmth(static_cast<float>(task.entries.Row(i).size()));
      kernels::Combine(1, early.Row(i), 1, of_events.Row(i), early.Row(i));
      kernels::Combine(warmth, out.Row(i), 1 - warmth, early.Row(i), out.Row(i));
    }
  }

  FeatureWeights weights_;
};

Factors FitUsersOf(const ModelData& model, MatrixView<const float> factors, double penalty) {
  const als::SparseMatrix rows = model.user_features.Rows(model.user_attributes, model.users);
  std::vector<float> weights(model.users.size());
  for (int32_t user = 0; user < model.users.size(); ++user) {
    weights[user] = !model.pairs.ItemsOf(user).empty() && features::HasTokens(rows.view().Row(user)) ? 1 : 0;
  }
  return FitUserWeights(rows.view(), model.user_features.width(), weights, factors, model.pairs, penalty);
}

}  // namespace

Factors FitUserWeights(const kernels::SparseView& rows, int64_t tokens, std::span<const float> weights,
                       MatrixView<const float> factors, const data::Interactions& pairs, double penalty) {
  Buffer<float> coefficients = als::SparseRidge(rows, tokens, weights).Solve(factors, penalty).Release();
  const double usual_events = static_cast<double>(pairs.size()) / pairs.user_count();
  const auto scale = static_cast<float>(std::min(1.0, kEventsLikeFeatures / usual_events));
  for (float& coefficient : coefficients) coefficient *= scale;
  return {SharedArray(std::move(coefficients)), factors.cols()};
}

FittedScorer FitWithFeatures(const ModelData& model, const AlternatingPlan& plan) {
  const FeatureSettings& settings = plan.settings.features;
  FittedFactors fitted;
  FeatureWeights weights;
  if (model.item_features.empty()) {
    fitted = FitFactors(model, plan);
  } else {
    const als::SparseMatrix rows = model.item_features.Rows(model.attributes, model.items);
    const als::ItemPrior::Features features = {rows.view(), model.item_features.width(), settings.penalty};
    fitted = FitFactors(model, plan, &features);
    weights.items = ColdItems::Fit(fitted, rows.view(), model.pairs, settings);
  }
  if (!model.user_features.empty())
    weights.users = FitUsersOf(model, fitted.factors.users.view(), settings.user_penalty);
  return {.scorer = std::make_shared<FeatureScorer>(std::move(fitted.factors), plan.settings, plan.objective,
                                                    std::move(weights)),
          .settings = plan.settings,
          .epochs = std::move(fitted.epochs)};
}

std::shared_ptr<const Scorer> LoadWithFeatures(const ModelData& model, const Settings& settings,
                                               const als::Objective& objective, const PartReader& part) {
  FactorPair factors = LoadFactors(model, part, settings.factors);
  FeatureWeights weights;
  if (!model.item_features.empty()) {
    weights.items = ColdItems::Load(part.Within("cold_items."), model.item_features.width(), settings.factors);
  }
  if (!model.user_features.empty()) {
    weights.users = part.FiniteMatrix("cold_users.weights", model.user_features.width(), settings.factors);
  }
  return std::make_shared<FeatureScorer>(std::move(factors), settings, objective, std::move(weights));
}

}  // namespace walnut::models::wals
