#pragma once

#include <array>

#include "walnut/evaluate.h"

namespace walnut::eval {

struct NamedMetric {
  const char* key;    // In JSON.
  const char* label;  // For a person.
  Estimate Metrics::* member;
};

inline constexpr std::array<NamedMetric, 6> kMetrics = {{{"recall", "Recall", &Metrics::recall},
                                                         {"precision", "Precision", &Metrics::precision},
                                                         {"ndcg", "NDCG", &Metrics::ndcg},
                                                         {"map", "MAP", &Metrics::map},
                                                         {"mrr", "MRR", &Metrics::mrr},
                                                         {"hit_rate", "Hit rate", &Metrics::hit_rate}}};

}  // namespace walnut::eval
