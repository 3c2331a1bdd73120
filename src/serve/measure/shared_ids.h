// Tells whether two models are about the same users and items, which a model from the wrong log is not.
#pragma once

#include <string>

#include "walnut/model.h"

namespace walnut::serve {

// The shares of one model's ids that another has too.
struct SharedIds {
  static constexpr double kFew = 0.5;  // monitoring/alerts.yml has this number too.

  double users = 1;
  double items = 1;

  bool are_few() const { return users < kFew || items < kFew; }
  std::string Describe() const;  // Such as "12% of the users and 3% of the items".
};

// Looks up an evenly spaced sample of the first model's ids in the second, so its time does not grow with the models.
SharedIds SharedIdsOf(const Model& first, const Model& second);

}  // namespace walnut::serve
