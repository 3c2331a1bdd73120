#include "serve/measure/reports.h"

#include <cmath>

#include "jobs/parse.h"
#include "serve/json.h"

namespace walnut::serve {
namespace {

std::string SpellSeconds(double seconds) { return jobs::SpellTime(std::llround(seconds * 1e6)); }

JsonWriter& AddTally(const Tally& tally, JsonWriter& json) {
  return json.Set("answers", tally.answers).Set("clicks", tally.clicks).Set("conversions", tally.conversions);
}

void AddNamedItems(std::string_view key, const NamedItems& items, JsonWriter& json) {
  json.Object(key).Set("unknown", items.unknown.load()).Set("items", items.all.load()).End();
}

void AddArm(std::string_view key, const ServedModel& served, const Trial::Arm& arm, JsonWriter& json) {
  AddTally(arm.total, json.Object(key).Set("model", served.fingerprint()).Set("users", arm.clicks.users));
  json.Set("click_rate", arm.clicks.mean()).Set("conversion_rate", arm.conversions.mean()).End();
}

void AddComparison(std::string_view key, const ArmComparison& comparison, JsonWriter& json) {
  const auto add_interval = [&](std::string_view name, double margin) {
    json.Array(name).Set({}, comparison.difference - margin).Set({}, comparison.difference + margin).End();
  };
  json.Object(key).Set("verdict", Name(comparison.verdict));
  if (comparison.verdict != TrialVerdict::kTooEarly) {
    json.Set("difference", comparison.difference);
    add_interval("interval", comparison.running_margin);
    add_interval("one_look_interval", comparison.margin);
  }
  json.End();
}

}  // namespace

void ShowMeasurements(const RequestContext& context) {
  const Measurements& measured = context.backend.measurements;
  JsonWriter json;
  json.Set("since", SpellSeconds(measured.start_time())).Array("rows");
  for (const AnswerCounts::Row& row : measured.rows()) {
    json.Object().Set("route", Name(row.route)).Set("source", Name(row.source));
    AddTally(row.tally, json.Set("model", SpellFingerprint(row.model))).Set("empty", row.empty).End();
  }
  json.End();
  AddNamedItems("in_events", measured.items_in_events, json);
  AddNamedItems("in_questions", measured.items_in_questions, json);
  const Measurements::Uncounted uncounted = measured.uncounted();
  json.Object("uncounted").Set("unknown", uncounted.unknown).Set("expired", uncounted.expired);
  context.respond(json.Finish());
}

void ShowTimeline(const RequestContext& context) {
  const Argument* hours = context.given.Find("hours");
  JsonWriter json;
  json.Array("points");
  for (const Timeline::Point& point : context.backend.measurements.Points(3600 * (hours ? hours->number : 1))) {
    json.Object().Set("time", SpellSeconds(point.end)).Set("seconds", point.seconds);
    json.Set("requests", point.traffic.requests()).Set("errors", point.traffic.errors);
    json.Set("median_seconds", point.traffic.Quantile(0.5)).Set("p99_seconds", point.traffic.Quantile(0.99));
    AddTally(point.tally, json).Set("fallbacks", point.fallbacks).Set("empty", point.empty).End();
  }
  context.respond(json.Finish());
}

void ShowTrial(const RequestContext& context) {
  const Lineup& lineup = context.lineup;
  JsonWriter json;
  json.Set("running", lineup.trial != nullptr);
  if (lineup.trial != nullptr) {
    const Trial::Report report = lineup.trial->report();
    json.Set("since", jobs::SpellTime(report.since)).Set("share", context.backend.options.candidate_share);
    AddArm("main", *lineup.main, report.main, json);
    AddArm("candidate", *lineup.candidate, report.candidate, json);
    AddComparison("clicks", report.CompareClicks(), json);
    AddComparison("conversions", report.CompareConversions(), json);
  }
  context.respond(json.Finish());
}

}  // namespace walnut::serve
