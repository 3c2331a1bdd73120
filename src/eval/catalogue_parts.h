// Scores a model with item features on its warm items and on its cold ones apart.
#pragma once

#include "eval/content_neighbours.h"
#include "eval/test_set.h"
#include "walnut/evaluate.h"

namespace walnut::eval {

// Sets Evaluation::warm_items and Evaluation::cold_items.
void ScoreCatalogueParts(const TestSet& test, const ContentNeighbours& content, const EvaluateOptions& options,
                         Evaluation& evaluation);

}  // namespace walnut::eval
