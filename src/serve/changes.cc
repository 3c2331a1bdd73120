// The routes that change the live state.

#include <algorithm>
#include <set>
#include <utility>

#include "core/errors.h"
#include "data/read/journal_log.h"
#include "models/kind.h"
#include "serve/json.h"
#include "serve/routes.h"

namespace walnut::serve {
namespace {

using io::JournalRecord;
using io::RecordAction;

// `answer` gets the number of records that changed something.
void Store(const RequestContext& context, std::vector<JournalRecord> records, std::function<Response(int64_t)> answer) {
  auto done = [respond = context.respond, answer = std::move(answer)](std::optional<int64_t> changed) {
    respond(changed ? answer(*changed) : NotStored());
  };
  context.backend.recorder.Submit({std::move(records), std::move(done)});
}

void RequireRoomForMarks(const RequestContext& context) {
  if (context.backend.recorder.live().HasRoomForMarks()) return;
  throw ResourceExhausted("blocks and erasures fill their half of the live memory; raise --live-memory");
}

void Mark(const RequestContext& context, RecordAction action) {
  std::vector<JournalRecord> records;
  std::vector<std::string> unknown;
  const int64_t now = Now();
  for (const Argument& item : context.given["items"].parts) {
    records.push_back({.action = action, .time = now, .item = context.served->ItemId(item.text)});
    // It may have been blocked under this spelling before a model had it.
    if (action == RecordAction::kUnblock && records.back().item != item.text) {
      records.push_back({.action = action, .time = now, .item = item.text});
    }
    if (!context.served->model().FindItem(item.text)) unknown.push_back(item.text);
  }
  if (action == RecordAction::kUnblock) {
    std::erase_if(records, [&](const JournalRecord& record) {
      const auto came_blocked = [&](const ServedModel& served) { return served.CameBlocked(record.item); };
      return !context.backend.recorder.live().IsBlocked(record.item) && !context.lineup.Any(came_blocked);
    });
  }
  Store(context, std::move(records), [unknown = std::move(unknown)](int64_t changed) {
    JsonWriter json;
    json.Set("changed", changed);
    if (!unknown.empty()) json.Texts("unknown", unknown);
    return json.Finish();
  });
}

bool NeedsValue(const Model& model, const JournalRecord& event) {
  return models::KindOf(model.info().settings).predicts_ratings() &&
         !data::IsHiddenType(model.info().read_options.hide_events, event.type);
}

// An event that names the answer which led to it.
struct Reaction {
  std::string answer_id;
  std::string type;
};

// Returns the ids that could not be credited.
std::set<std::string> CountReactions(const std::vector<Reaction>& reactions, Measurements& measurements) {
  std::set<std::string> uncounted;
  for (const Reaction& reaction : reactions) {
    if (!measurements.CountEvent(reaction.answer_id, reaction.type)) uncounted.insert(reaction.answer_id);
  }
  return uncounted;
}

}  // namespace

Response NotStored() { return ErrorResponse(503, "nothing was stored, because the journal cannot be written"); }

void PostEvents(const RequestContext& context) {
  const Model& model = context.served->model();
  const int64_t now = Now();
  std::vector<JournalRecord> events;
  std::vector<std::string> unknown;
  std::vector<Reaction> reactions;
  int64_t ignored = 0;
  for (const Argument& given : context.given["events"].parts) {
    // One event from the future would make all others look old for good.
    JournalRecord event = {.time = given.Find("time") != nullptr ? std::min(given["time"].time, now) : now,
                           .user = context.served->UserId(given["user"].text),
                           .item = context.served->ItemId(given["item"].text),
                           .type = given["type"].text,
                           .id = given["id"].text,
                           .session = given["session"].text};
    if (const Argument* value = given.Find("value")) event.value = static_cast<float>(value->number);
    const auto needs_value = [&](const ServedModel& served) { return NeedsValue(served.model(), event); };
    if (!event.value && context.lineup.Any(needs_value)) {
      throw FailedPrecondition("the model predicts ratings, so each event needs a value");
    }
    if (!model.FindItem(event.item)) unknown.push_back(event.item);
    const std::optional<data::EventSignal> signal = data::SignalOf(event, model.info().read_options);
    if (!signal || signal->only_hides) ++ignored;
    if (const Argument* answer = given.Find("answer_id")) reactions.push_back({answer->text, event.type});
    events.push_back(std::move(event));
  }
  const int64_t count = std::ssize(events);
  context.backend.measurements.items_in_events.Add(count, std::ssize(unknown));
  Store(context, std::move(events),
        [&backend = context.backend, count, ignored, unknown = std::move(unknown),
         reactions = std::move(reactions)](int64_t accepted) {
          backend.events += accepted;
          const std::set<std::string> uncounted = CountReactions(reactions, backend.measurements);
          JsonWriter json;
          json.Set("accepted", accepted).Set("repeated", count - accepted);
          if (ignored > 0) json.Set("ignored", ignored);
          if (!uncounted.empty()) json.Texts("uncounted", uncounted);
          if (!unknown.empty()) json.Texts("unknown", unknown);
          return json.Finish();
        });
}

void BlockItems(const RequestContext& context) {
  RequireRoomForMarks(context);
  Mark(context, RecordAction::kBlock);
}

void UnblockItems(const RequestContext& context) { Mark(context, RecordAction::kUnblock); }

void ListBlocked(const RequestContext& context) {
  int64_t count = 0;
  JsonWriter json;
  json.Array("items");
  context.backend.recorder.live().ReadBlocked(context.given["after"].text, [&](const std::string& item) {
    if (++count <= kMostCount) json.Add(item);
    return count <= kMostCount;
  });
  context.respond(json.End().Set("more", count > kMostCount).Finish());
}

// An unknown user is erased too, since the next model may have them.
void EraseUser(const RequestContext& context) {
  RequireRoomForMarks(context);
  const std::string& given = context.given["user"].text;
  std::vector<JournalRecord> erasures = {
      {.action = RecordAction::kErasure, .time = Now(), .user = context.served->UserId(given)}};
  if (erasures[0].user != given) erasures.push_back({.action = RecordAction::kErasure, .time = Now(), .user = given});
  Store(context, std::move(erasures), [](int64_t) { return JsonWriter().Set("erased", true).Finish(); });
}

}  // namespace walnut::serve
