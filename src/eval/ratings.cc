#include "eval/ratings.h"

#include <cmath>

#include "models/model_data.h"
#include "models/retrieval/lists.h"

namespace walnut::eval {
namespace {

constexpr int kBiasRounds = 10;
constexpr double kShrinkage = 5;  // Each bias is fitted as if it had this many more ratings, all as expected.

}  // namespace

Biases::Biases(const data::Interactions& ratings) : users_(ratings.user_count()), items_(ratings.item_count) {
  std::vector<double> item_weights(items_.size(), kShrinkage);
  for (int64_t pair = 0; pair < ratings.size(); ++pair) {
    mean_ += ratings.strength(pair) / static_cast<double>(ratings.size());
    ++item_weights[ratings.items[pair]];
  }
  for (int round = 0; round < kBiasRounds; ++round) {
    std::vector<double> item_sums(items_.size());
    for (int32_t user = 0; user < ratings.user_count(); ++user) {
      const int64_t begin = ratings.offsets[user];
      const int64_t end = ratings.offsets[user + 1];
      double sum = 0;
      for (int64_t pair = begin; pair < end; ++pair)
        sum += ratings.strength(pair) - mean_ - items_[ratings.items[pair]];
      users_[user] = sum / (static_cast<double>(end - begin) + kShrinkage);
      for (int64_t pair = begin; pair < end; ++pair) {
        item_sums[ratings.items[pair]] += ratings.strength(pair) - mean_ - users_[user];
      }
    }
    for (size_t item = 0; item < items_.size(); ++item) items_[item] = item_sums[item] / item_weights[item];
  }
}

double Biases::Predict(int32_t user, int32_t item) const {
  return mean_ + (user < 0 ? 0 : users_[user]) + (item < 0 ? 0 : items_[item]);
}

void ErrorMeans::Add(int64_t user, double error) {
  squared_.Add(user, error * error);
  absolute_.Add(user, std::abs(error));
}

RatingTrial TryRatings(const Model& model, const data::EventLog& log, const data::Interactions& ratings,
                       uint64_t seed) {
  std::vector<int32_t> users(ratings.size());
  std::vector<int32_t> items(ratings.size());
  for (int32_t user = 0; user < ratings.user_count(); ++user) {
    const int32_t row = models::DataOf(model).users.Find(log.users.Key(user));
    for (int64_t pair = ratings.offsets[user]; pair < ratings.offsets[user + 1]; ++pair) {
      users[pair] = row;
      items[pair] = models::DataOf(model).items.Find(log.items.Key(ratings.items[pair]));
    }
  }
  const std::vector<float> predictions = models::ScorePairs(model, users, items);
  const Biases biases(models::DataOf(model).pairs);
  const Blocks blocks(ratings.user_count(), seed);
  RatingTrial trial = {.model = ErrorMeans(blocks), .biases = ErrorMeans(blocks)};
  for (int32_t user = 0; user < ratings.user_count(); ++user) {
    for (int64_t pair = ratings.offsets[user]; pair < ratings.offsets[user + 1]; ++pair) {
      const double guess = biases.Predict(users[pair], items[pair]);
      trial.biases.Add(user, guess - ratings.strength(pair));
      trial.model.Add(user, (std::isnan(predictions[pair]) ? guess : predictions[pair]) - ratings.strength(pair));
    }
  }
  return trial;
}

}  // namespace walnut::eval
