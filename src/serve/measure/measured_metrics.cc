// The measurements in Prometheus' terms. monitoring/alerts.yml relies on these names.

#include <algorithm>
#include <utility>

#include "serve/measure/reports.h"

namespace walnut::serve {
namespace {

using Metrics = std::vector<prometheus::MetricFamily>;

void AddModelMetrics(const RequestContext& context, Metrics& metrics) {
  const ServedModel& main = *context.lineup.main;
  std::vector<MetricSample> models = {{{{"model", main.fingerprint()}, {"role", "main"}}, 1}};
  if (context.lineup.candidate) {
    models.push_back({{{"model", context.lineup.candidate->fingerprint()}, {"role", "candidate"}}, 1});
  }
  metrics.push_back(GaugeMetric("model_info", "The fingerprints of the served models' files.", models));

  const auto seconds_since = [](int64_t time) { return std::max<int64_t>(0, Now() - time) / 1e6; };
  metrics.push_back(GaugeMetric("model_age_seconds", "The time since the model's file was written.",
                                {{{}, seconds_since(main.identity().written)}}));
  if (const std::optional<int64_t> latest = main.model().info().latest_time) {
    metrics.push_back(GaugeMetric("model_latest_event_age_seconds", "The time since the model's latest event.",
                                  {{{}, seconds_since(*latest)}}));
  }

  const SharedIds shared = context.backend.models.counts().shared_ids;
  metrics.push_back(GaugeMetric("reload_shared_ids_ratio", "The share of the previous model's ids that this one has.",
                                {{{{"ids", "users"}}, shared.users}, {{{"ids", "items"}}, shared.items}}));
}

void AddAnswerMetrics(const Measurements& measured, Metrics& metrics) {
  const std::vector<AnswerCounts::Row> rows = measured.rows();
  const auto add = [&](std::string_view name, std::string_view help, const auto& count_of) {
    std::vector<MetricSample> samples;
    samples.reserve(rows.size());
    for (const AnswerCounts::Row& row : rows) {
      samples.push_back({{{"model", SpellFingerprint(row.model)},
                          {"route", std::string(Name(row.route))},
                          {"source", std::string(Name(row.source))}},
                         static_cast<double>(count_of(row))});
    }
    metrics.push_back(CounterMetric(name, help, samples));
  };
  add("answers_total", "Lists given.", [](const auto& row) { return row.tally.answers; });
  add("empty_answers_total", "Lists that had no entry.", [](const auto& row) { return row.empty; });
  add("clicks_total", "Lists that led to a click.", [](const auto& row) { return row.tally.clicks; });
  add("conversions_total", "Lists that led to a conversion.", [](const auto& row) { return row.tally.conversions; });
}

// Returns two samples that one label tells apart.
std::vector<MetricSample> TwoSamples(const char* label, std::pair<const char*, int64_t> first,
                                     std::pair<const char*, int64_t> second) {
  return {{{{label, first.first}}, static_cast<double>(first.second)},
          {{{label, second.first}}, static_cast<double>(second.second)}};
}

void AddMismatchMetrics(const Measurements& measured, Metrics& metrics) {
  const NamedItems& events = measured.items_in_events;
  const NamedItems& questions = measured.items_in_questions;
  metrics.push_back(CounterMetric("unknown_items_total", "Items that clients named and the model lacked.",
                                  TwoSamples("in", {"events", events.unknown}, {"questions", questions.unknown})));
  metrics.push_back(CounterMetric("named_items_total", "Items that clients named.",
                                  TwoSamples("in", {"events", events.all}, {"questions", questions.all})));
  const Measurements::Uncounted uncounted = measured.uncounted();
  metrics.push_back(
      CounterMetric("uncounted_events_total", "Events whose answer_id could not be credited.",
                    TwoSamples("reason", {"unknown", uncounted.unknown}, {"expired", uncounted.expired})));
}

void AddTrialMetrics(const Trial* trial, Metrics& metrics) {
  std::vector<MetricSample> verdicts;
  if (trial != nullptr) {
    const Trial::Report report = trial->report();
    verdicts = {{{{"of", "clicks"}, {"verdict", std::string(Name(report.CompareClicks().verdict))}}, 1},
                {{{"of", "conversions"}, {"verdict", std::string(Name(report.CompareConversions().verdict))}}, 1}};
  }
  metrics.push_back(GaugeMetric("trial_verdict", "The verdicts on the candidate, if there is one.", verdicts));
}

}  // namespace

void AddMeasuredMetrics(const RequestContext& context, Metrics& metrics) {
  AddModelMetrics(context, metrics);
  AddAnswerMetrics(context.backend.measurements, metrics);
  AddMismatchMetrics(context.backend.measurements, metrics);
  AddTrialMetrics(context.lineup.trial, metrics);
}

}  // namespace walnut::serve
