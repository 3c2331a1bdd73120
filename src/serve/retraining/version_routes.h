// The routes and the metrics of retraining and versions.
#pragma once

#include <vector>

#include "serve/routes.h"

namespace walnut::serve {

void StartRetraining(const RequestContext& context);
void ListVersions(const RequestContext& context);
void RollBack(const RequestContext& context);
void DiscardEvents(const RequestContext& context);

// For the routes that load a model or rewrite the journal, which no question should wait behind.
inline Queue QueueForUpkeep(const RequestContext&) { return Queue::kUpload; }

void AddRetrainingMetrics(const Backend& backend, std::vector<prometheus::MetricFamily>& metrics);

}  // namespace walnut::serve
