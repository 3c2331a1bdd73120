#include "eval/gate/gate.h"

#include <fmt/core.h>

#include <array>
#include <string>
#include <vector>

#include "core/counted.h"
#include "core/progress.h"
#include "data/strays.h"
#include "eval/gate/compare.h"
#include "eval/gate/screens.h"

namespace walnut {

std::string_view Name(GateVerdict verdict) {
  constexpr auto kNames = std::to_array<std::string_view>({"passed", "undecided", "refused"});
  return kNames.at(static_cast<size_t>(verdict));
}

namespace eval::gate {
namespace {

Log WithoutHeldOut(const Log& log, const Panel& panel) {
  const data::EventLog& events = data::EventsOf(log);
  std::vector<uint8_t> keep(events.size(), 1);
  for (const int64_t event : panel.held_out) keep[event] = 0;
  return data::MakeLog(data::Subset(events, keep), log.options());
}

std::string ReasonFor(const Gate& gate) {
  std::string reason;
  for (const GateFinding& objection : gate.objections) reason += (reason.empty() ? "" : " ") + objection.text;
  if (!reason.empty()) return reason;
  if (gate.accuracy) {
    return gate.accuracy->lead.verdict == Verdict::kBetter ? "The new model is significantly better."
                                                           : "The new model is not clearly worse.";
  }
  if (gate.new_events == 0) return "There are no new events to judge the models on.";
  return fmt::format("There are too few new events to judge the models on: they give {} to test, and it takes {}.",
                     Counted(gate.judged_users, "user"), kFewestJudges);
}

Gate Examine(const Model& old, const Log& log, uint64_t seed, FunctionRef<Model(const Log&)> retrain) {
  const models::ModelData& model = models::DataOf(old);
  std::vector<std::string> repeated_warnings;  // The update that takes in the log gives these too.
  const Log ordinary = data::WithoutStrays(log, model.settings(), repeated_warnings,
                                           {model.info.events, model.pairs.strengths.span(), model.info.latest_time});
  const News news = FindNews(model, data::EventsOf(ordinary));
  const Panel panel = ChoosePanel(model, news, seed);
  Gate gate = {.objections = Screen(model, news, seed),
               .new_events = std::ssize(news.events),
               .judged_users = std::ssize(panel.judges)};
  if (gate.judged_users >= kFewestJudges) {
    const Model trial = retrain(WithoutHeldOut(ordinary, panel));
    const Stage stage("judging", 0);
    Compare(old, trial, news, panel, seed, gate);
  }
  if (!gate.objections.empty()) gate.clues = Clues(model, news);
  return gate;
}

}  // namespace

Gate Decide(const Model& old, const Log* log, uint64_t seed, FunctionRef<Model(const Log&)> retrain) {
  Gate gate = log != nullptr ? Examine(old, *log, seed, retrain) : Gate();
  if (gate.accuracy) gate.verdict = GateVerdict::kPassed;
  if (!gate.objections.empty()) gate.verdict = GateVerdict::kRefused;
  gate.reason = ReasonFor(gate);
  return gate;
}

}  // namespace eval::gate
}  // namespace walnut
