#include "serve/retraining/version_routes.h"

#include <algorithm>
#include <limits>

#include "core/errors.h"
#include "jobs/parse.h"
#include "serve/json.h"

namespace walnut::serve {
namespace {

Retrainer& RetrainerOf(const RequestContext& context) {
  if (!context.backend.retrainer)
    throw FailedPrecondition("this needs a journal; start the server with --state FOLDER");
  return *context.backend.retrainer;
}

void WriteJudgement(const Judgement& judgement, JsonWriter& json) {
  json.Set("time", jobs::SpellTime(judgement.time)).Set("verdict", judgement.verdict).Set("reason", judgement.reason);
  json.Array("findings");
  for (const Finding& finding : judgement.findings) {
    json.Object().Set("check", finding.check).Set("text", finding.text).Texts("ids", finding.ids).End();
  }
  json.End();
}

}  // namespace

void StartRetraining(const RequestContext& context) {
  RetrainerOf(context).Request(context.given["force"].number != 0);
  context.respond(JsonWriter().Set("started", true).Finish());
}

// The status is read first, so that a retraining that it calls over is in the lists.
void ListVersions(const RequestContext& context) {
  const Backend& backend = context.backend;
  Retrainer::Status status;
  if (backend.retrainer) status = backend.retrainer->status();
  const VersionIndex index = backend.versions ? backend.versions->index() : VersionIndex();
  JsonWriter json;
  json.Set("current", index.current).Set("retraining", status.is_running);
  json.Set("erasing", backend.versions && backend.versions->has_erasures_to_apply());
  if (status.next_time) json.Set("next_retraining", jobs::SpellTime(*status.next_time));
  json.Array("versions");
  for (const StoredVersion& version : index.versions) {
    json.Object().Set("version", version.number).Set("model", SpellFingerprint(version.fingerprint));
    json.Set("users", version.users).Set("items", version.items).Set("events", version.events);
    WriteJudgement(version.judgement, json);
    json.End();
  }
  json.End().Array("refusals");
  for (const Judgement& refusal : index.refusals) {
    WriteJudgement(refusal, json.Object());
    json.End();
  }
  context.respond(json.Finish());
}

void RollBack(const RequestContext& context) {
  std::optional<int64_t> number;
  if (const Argument* given = context.given.Find("version")) number = static_cast<int64_t>(given->number);
  const StoredVersion version = RetrainerOf(context).RollBack(number);
  JsonWriter json;
  json.Set("current", version.number).Set("model", SpellFingerprint(version.fingerprint));
  if (context.backend.recorder.live().latest_eviction() > version.position) {
    json.Set("warning",
             "some events that this version lacks do not fit --live-memory, and count only after the next retraining");
  }
  context.respond(json.Finish());
}

// A position is the time at which its record arrived.
void DiscardEvents(const RequestContext& context) {
  const auto position_of = [](const Argument& given) {
    return static_cast<uint64_t>(std::max<int64_t>(given.time, 0));
  };
  const Argument& from = context.given["from"];
  const Argument* to = context.given.Find("to");
  if (const int64_t end = to != nullptr ? to->time : Now(); from.time > end) {
    throw InvalidArgument("the period starts at {}, which is after its end at {}", jobs::SpellTime(from.time),
                          jobs::SpellTime(end));
  }
  const Recorder::Discarded result = RetrainerOf(context).Discard(
      position_of(from), to != nullptr ? position_of(*to) : std::numeric_limits<uint64_t>::max());
  context.respond(JsonWriter().Set("discarded", result.events).Set("held", result.held).Finish());
}

void AddRetrainingMetrics(const Backend& backend, std::vector<prometheus::MetricFamily>& metrics) {
  const Retrainer::Status status = backend.retrainer ? backend.retrainer->status() : Retrainer::Status();
  std::vector<MetricSample> outcomes;
  outcomes.reserve(status.outcomes.size());
  for (size_t i = 0; i < status.outcomes.size(); ++i) {
    outcomes.push_back(
        {{{"outcome", std::string(Retrainer::kOutcomeNames[i])}}, static_cast<double>(status.outcomes[i])});
  }
  metrics.push_back(CounterMetric("retrainings_total", "Retrainings, by how they ended.", outcomes));
  metrics.push_back(GaugeMetric("retraining_seconds", "How long the latest retraining took.",
                                std::vector<MetricSample>{{.value = status.seconds}}));
  metrics.push_back(GaugeMetric("retraining_running", "1 while a retraining runs.", status.is_running ? 1 : 0));
  metrics.push_back(GaugeMetric("model_version", "The version that is served, or 0 if there are none.",
                                backend.versions ? backend.versions->index().current : 0));
  metrics.push_back(GaugeMetric("journal_bytes", "The size of the journal.", backend.recorder.journal_bytes()));
}

}  // namespace walnut::serve
