// The ranking metrics with their names, for code that prints all of them.
#pragma once

#include <array>

#include "walnut/evaluate.h"

namespace walnut::eval {

struct NamedMetric {
  const char* key;    // The metric's key in JSON.
  const char* label;  // Its name in tables and reports.
  Estimate Metrics::* member;
};

inline constexpr std::array<NamedMetric, 6> kMetrics = {{{"recall", "Recall", &Metrics::recall},
                                                         {"precision", "Precision", &Metrics::precision},
                                                         {"ndcg", "NDCG", &Metrics::ndcg},
                                                         {"map", "MAP", &Metrics::map},
                                                         {"mrr", "MRR", &Metrics::mrr},
                                                         {"hit_rate", "Hit rate", &Metrics::hit_rate}}};

}  // namespace walnut::eval
