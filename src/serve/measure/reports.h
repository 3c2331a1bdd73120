// Shows what the server has measured, to people and to Prometheus.
#pragma once

#include <prometheus/metric_family.h>

#include <vector>

#include "serve/routes.h"

namespace walnut::serve {

// These are routes.
void ShowMeasurements(const RequestContext& context);
void ShowTimeline(const RequestContext& context);
void ShowTrial(const RequestContext& context);

// Adds the metrics of the models' identities, the answers, the unknown items and the trial.
void AddMeasuredMetrics(const RequestContext& context, std::vector<prometheus::MetricFamily>& metrics);

}  // namespace walnut::serve
