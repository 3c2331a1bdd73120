// The table of routes as an OpenAPI 3.1 document.

#include <algorithm>

#include "data/read/text/text.h"
#include "serve/json.h"
#include "serve/routes.h"

namespace walnut::serve {
namespace {

constexpr std::string_view kApiDescription =
    "Every GET route also takes HEAD. A page of another site may call these routes if --allow-origin names its origin. "
    "The server then answers the browser's preflight without a token.";

// What the routes give. Later releases may add members.
constexpr std::string_view kSchemas = R"({
"Source": {"type": "string", "enum": ["model", "fold-in", "fallback", "features"],
  "description": "Stored factors, factors made just now from a history, popularity, or the features of a new user."},
"Unknown": {"type": "array", "items": {"type": "string"},
  "description": "Given items, conditions and event types (as type=click) that the model lacks. Absent if none."},
"Scored": {"type": "array", "items": {"type": "object", "required": ["item", "score"], "properties": {
  "item": {"type": "string"}, "score": {"type": ["number", "null"]}, "title": {"type": "string"},
  "cold": {"$ref": "#/components/schemas/Cold"}, "attributes": {"$ref": "#/components/schemas/Shown"}}}},
"Shown": {"type": "object", "additionalProperties": {"type": "string"},
  "description": "The item's cells in the columns that `show` names, as text."},
"History": {"type": "object", "required": ["user", "count", "items"], "properties": {
  "user": {"type": "string"}, "count": {"type": "integer", "description": "How many items the whole history has."},
  "items": {"type": "array", "items": {"type": "object", "required": ["item"], "properties": {
    "item": {"type": "string"}, "title": {"type": "string"}, "cold": {"$ref": "#/components/schemas/Cold"},
    "attributes": {"$ref": "#/components/schemas/Shown"}, "time": {"type": "string", "format": "date-time"},
    "strength": {"type": ["number", "null"], "description": "The weighted sum of the events, or the rating."},
    "hidden": {"const": true, "description": "The item is not learnt from, and has no strength or time."}}}}}},
"Cold": {"const": true, "description": "The item has features and no events. Absent for any other item."},
"AnswerId": {"type": "string", "description": "Given under with_answer_id. Send it back in the events that the list led to."},
"List": {"type": "object", "required": ["items", "source"], "properties": {
  "answer_id": {"$ref": "#/components/schemas/AnswerId"},
  "warning": {"type": "string", "description": "Only for a cart, if the model has no baskets."},
  "user": {"type": "string", "description": "Only in a batch."}, "items": {"$ref": "#/components/schemas/Scored"},
  "source": {"$ref": "#/components/schemas/Source"}, "unknown": {"$ref": "#/components/schemas/Unknown"}}},
"Lists": {"type": "object", "required": ["lists"], "properties": {
  "lists": {"type": "array", "items": {"$ref": "#/components/schemas/List"}},
  "unknown": {"$ref": "#/components/schemas/Unknown"}}},
"Users": {"type": "object", "required": ["users", "source"], "properties": {
  "answer_id": {"$ref": "#/components/schemas/AnswerId", "description": "Only for an audience."},
  "users": {"type": "array", "items": {"type": "object", "required": ["user", "score"], "properties": {
    "user": {"type": "string"}, "score": {"type": "number"}}}},
  "source": {"$ref": "#/components/schemas/Source"}, "unknown": {"$ref": "#/components/schemas/Unknown"}}},
"Prediction": {"type": "object", "required": ["user", "item", "score", "source"], "properties": {
  "user": {"type": "string"}, "item": {"type": "string"}, "cold": {"$ref": "#/components/schemas/Cold"},
  "score": {"type": ["number", "null"], "description": "Null if the user or the item is unknown."},
  "source": {"anyOf": [{"$ref": "#/components/schemas/Source"}, {"type": "null"}]}}},
"Predictions": {"type": "object", "required": ["pairs"], "properties": {
  "pairs": {"type": "array", "items": {"$ref": "#/components/schemas/Prediction"}}}},
"Explanation": {"type": "object", "required": ["item", "score", "base", "contributions", "source"], "properties": {
  "item": {"type": "string"}, "title": {"type": "string"}, "cold": {"$ref": "#/components/schemas/Cold"},
  "score": {"type": "number", "description": "The base plus the contributions."}, "base": {"type": "number"},
  "contributions": {"$ref": "#/components/schemas/Scored"},
  "reasons": {"type": "array", "items": {"type": "string"}, "description": "Phrases for a person, from a blend."},
  "source": {"$ref": "#/components/schemas/Source"}, "unknown": {"$ref": "#/components/schemas/Unknown"}}},
"Items": {"type": "object", "required": ["matches", "items"], "properties": {"matches": {"type": "integer"},
  "items": {"type": "array", "items": {"type": "object", "required": ["item"], "properties": {
    "item": {"type": "string"}, "title": {"type": "string"}, "cold": {"$ref": "#/components/schemas/Cold"},
    "attributes": {"$ref": "#/components/schemas/Shown"}}}}}},
"Model": {"type": "object", "required": ["model", "version", "scan", "reloads", "live"], "properties": {
  "model": {"type": "object", "description": "As `walnut inspect MODEL --json` prints it."},
  "fingerprint": {"$ref": "#/components/schemas/Fingerprint"},
  "written": {"type": "string", "format": "date-time", "description": "When the model's file was last modified."},
  "version": {"type": "string"}, "scan": {"type": "string", "enum": ["int8", "float"]}, "reloads": {"type": "integer"},
  "live": {"type": "object", "properties": {"journal": {"type": "boolean"}, "users": {"type": "integer"},
    "events": {"type": "integer"}, "blocked_items": {"type": "integer"}, "erased_users": {"type": "integer"},
    "changed_items": {"type": "integer"}}}}},
"Receipt": {"type": "object", "required": ["accepted", "repeated"], "properties": {"accepted": {"type": "integer"},
  "repeated": {"type": "integer", "description": "Events that the server had already, by their ids."},
  "uncounted": {"type": "array", "items": {"type": "string"},
    "description": "Values of answer_id that are mistyped, too old, or from another process. Their events are stored."},
  "ignored": {"type": "integer", "description": "Events that the model does not learn from, though they may hide items."},
  "unknown": {"$ref": "#/components/schemas/Unknown"}}},
"ItemsReceipt": {"type": "object", "required": ["accepted", "added"], "properties": {"accepted": {"type": "integer"},
  "added": {"type": "integer", "description": "New items that the model recommends from now on, by their features."},
  "new_columns": {"type": "array", "items": {"type": "string"},
    "description": "The attributes that the model lacked, which may be misspelt. Absent if none."},
  "waiting": {"type": "array", "items": {"type": "string"},
    "description": "New items without features, which wait for a model with their events. Absent if none."}}},
"Blocked": {"type": "object", "required": ["items", "more"], "properties": {
  "items": {"type": "array", "items": {"type": "string"}}, "more": {"type": "boolean"}}},
"Changed": {"type": "object", "required": ["changed"], "properties": {
  "changed": {"type": "integer"}, "unknown": {"$ref": "#/components/schemas/Unknown"}}},
"Erased": {"type": "object", "required": ["erased"], "properties": {"erased": {"type": "boolean"}}},
"Fingerprint": {"type": "string", "pattern": "^[0-9a-f]{16}$", "description": "A hash of a model's file."},
"Tally": {"type": "object", "required": ["answers", "clicks", "conversions"], "properties": {
  "answers": {"type": "integer"}, "clicks": {"type": "integer", "description": "Answers that led to a click."},
  "conversions": {"type": "integer", "description": "Answers that led to a conversion."}}},
"NamedItems": {"type": "object", "required": ["items", "unknown"], "properties": {
  "items": {"type": "integer", "description": "Items that clients named."},
  "unknown": {"type": "integer", "description": "Those that the model lacked."}}},
"Measurements": {"type": "object", "required": ["since", "rows", "in_events", "in_questions", "uncounted"],
  "properties": {"since": {"type": "string", "format": "date-time"},
  "rows": {"type": "array", "items": {"$ref": "#/components/schemas/Tally",
    "required": ["route", "source", "model", "empty"], "properties": {
    "route": {"type": "string", "enum": ["recommend", "batch", "similar", "together", "rank", "audience"]},
    "source": {"$ref": "#/components/schemas/Source"}, "model": {"$ref": "#/components/schemas/Fingerprint"},
    "empty": {"type": "integer"}}}},
  "in_events": {"$ref": "#/components/schemas/NamedItems"}, "in_questions": {"$ref": "#/components/schemas/NamedItems"},
  "uncounted": {"type": "object", "description": "Events whose answer_id did not count.", "properties": {
    "unknown": {"type": "integer"}, "expired": {"type": "integer"}}}}},
"Timeline": {"type": "object", "required": ["points"], "properties": {
  "points": {"type": "array", "maxItems": 120, "items": {"$ref": "#/components/schemas/Tally",
    "required": ["time", "seconds", "requests", "errors", "median_seconds", "p99_seconds", "fallbacks", "empty"],
    "properties": {"time": {"type": "string", "format": "date-time", "description": "When the stretch ends."},
    "seconds": {"type": "number", "description": "How long the stretch is."}, "requests": {"type": "integer"},
    "errors": {"type": "integer", "description": "Requests with a status of 500 or more."},
    "median_seconds": {"type": ["number", "null"]}, "p99_seconds": {"type": ["number", "null"]},
    "fallbacks": {"type": "integer"}, "empty": {"type": "integer"}}}}}},
"Arm": {"$ref": "#/components/schemas/Tally", "required": ["model", "users", "click_rate", "conversion_rate"],
  "properties": {"model": {"$ref": "#/components/schemas/Fingerprint"},
  "users": {"type": "integer", "description": "Users who share one of the 65,536 groups count as one."},
  "click_rate": {"type": ["number", "null"], "description": "The mean over users of their clicks per answer."},
  "conversion_rate": {"type": ["number", "null"]}}},
"Interval": {"type": "array", "items": {"type": "number"}, "minItems": 2, "maxItems": 2},
"Comparison": {"type": "object", "required": ["verdict"], "properties": {
  "verdict": {"type": "string", "enum": ["too early", "undecided", "better", "worse"],
    "description": "On the candidate. While it is too early, there are no other members."},
  "difference": {"type": "number", "description": "The candidate's rate less the main model's."},
  "interval": {"$ref": "#/components/schemas/Interval", "description": "At 95%, for any number of looks together."},
  "one_look_interval": {"$ref": "#/components/schemas/Interval", "description": "At 95%, for one planned look."}}},
"Trial": {"type": "object", "required": ["running"], "properties": {
  "running": {"type": "boolean", "description": "Without a candidate it is false, and the only member."},
  "since": {"type": "string", "format": "date-time"}, "share": {"type": "number"},
  "main": {"$ref": "#/components/schemas/Arm"}, "candidate": {"$ref": "#/components/schemas/Arm"},
  "clicks": {"$ref": "#/components/schemas/Comparison"}, "conversions": {"$ref": "#/components/schemas/Comparison"}}},
"Started": {"type": "object", "required": ["started"], "properties": {"started": {"const": true}}},
"Judgement": {"type": "object", "required": ["time", "verdict", "reason", "findings"], "properties": {
  "time": {"type": "string", "format": "date-time"}, "reason": {"type": "string"},
  "verdict": {"type": "string", "enum": ["given", "passed", "undecided", "forced", "refused", "failed"]},
  "findings": {"type": "array", "description": "The gate's objections and clues.", "items": {"type": "object",
    "required": ["check", "text", "ids"], "properties": {"check": {"type": "string"}, "text": {"type": "string"},
    "ids": {"type": "array", "items": {"type": "string"}}}}}}},
"Versions": {"type": "object", "required": ["current", "retraining", "erasing", "versions", "refusals"], "properties": {
  "current": {"type": "integer", "description": "Zero while there are no versions."}, "retraining": {"type": "boolean"},
  "erasing": {"type": "boolean", "description": "Whether an erased user may still be in a version's file."},
  "next_retraining": {"type": "string", "format": "date-time", "description": "Only with --retrain-every."},
  "versions": {"type": "array", "items": {"$ref": "#/components/schemas/Judgement",
    "required": ["version", "model", "users", "items", "events"], "properties": {
    "version": {"type": "integer"}, "model": {"$ref": "#/components/schemas/Fingerprint"},
    "users": {"type": "integer"}, "items": {"type": "integer"}, "events": {"type": "integer"}}}},
  "refusals": {"type": "array", "items": {"$ref": "#/components/schemas/Judgement"}}}},
"RolledBack": {"type": "object", "required": ["current", "model"], "properties": {"current": {"type": "integer"},
  "model": {"$ref": "#/components/schemas/Fingerprint"}, "warning": {"type": "string"}}},
"Discarded": {"type": "object", "required": ["discarded", "held"], "properties": {"discarded": {"type": "integer"},
  "held": {"type": "integer", "description": "The journal's events of that period that stay, as the model holds them."}}},
"Health": {"type": "object", "required": ["status"], "properties": {"status": {"type": "string"}}},
"Error": {"type": "object", "required": ["error"], "properties": {
  "error": {"type": "object", "required": ["status", "message"], "properties": {
    "status": {"type": "integer"}, "message": {"type": "string"}}}}}
})";

// Both write members into a schema that the caller has opened.
void AddSchema(const Field& field, bool is_json, JsonWriter& json);

void AddObject(const Field& field, JsonWriter& json) {
  json.Set("type", "object").Set("additionalProperties", false).Array("required");
  for (const Field& member : field.members) {
    if (member.required) json.Add(member.name);
  }
  json.End().Object("properties");
  for (const Field& member : field.members) {
    json.Object(member.name).Set("description", member.help);
    if (!member.required) json.Array("anyOf").Object();
    AddSchema(member, true, json);
    if (!member.required) json.End().Raw({}, R"({"type":"null"})").End();
    json.End();
  }
  json.End();
}

void AddCells(JsonWriter& json) {
  const std::string value = fmt::format(R"("string","number","boolean"],"maxLength":{})", kMostCellCharacters);
  json.Set("type", "object").Set("maxProperties", kMostCells);
  json.Object("propertyNames").Set("minLength", 1).Set("maxLength", kMostCharacters).End();
  json.Raw("additionalProperties", fmt::format(R"({{"type":["null","array",{0},"items":{{"type":[{0}}}}})", value));
}

void AddOneValue(const Field& field, bool is_json, JsonWriter& json) {
  constexpr int64_t kMostInteger = (int64_t{1} << 53) - 1;
  const auto text = [&]() -> JsonWriter& { return json.Set("type", "string").Set("maxLength", kMostCharacters); };
  const auto number = [&](std::string_view type, auto least, auto most) {
    json.Set("type", type).Set("minimum", least).Set("maximum", most);
  };
  const auto either = [&](const auto& first, const auto& second) {
    json.Array("anyOf").Object();
    first();
    json.End().Object();
    second();
    json.End().End();
  };
  const auto id = [&] { text().Set("minLength", 1); };
  const auto object = [&] { AddObject(field, json); };
  switch (field.type) {
    case Type::kId:
      return is_json ? either(id, [&] { number("integer", -kMostInteger, kMostInteger); }) : id();
    case Type::kText:
      text();
      return;
    case Type::kRule:
      text().Set("pattern", field.pattern).Array("examples").Add(field.example).End();
      return;
    case Type::kOffset:
      return number("integer", 0, models::kMostOffset);
    case Type::kCount:
      return number("integer", 1, kMostCount);
    case Type::kLargeCount:
      return number("integer", 1, kMostLargeCount);
    case Type::kSerial:
      return number("integer", 1, kMostSerial);
    case Type::kValue:
      return number("number", -kMostValue, kMostValue);
    case Type::kSwitch:
      json.Set("type", "boolean");
      return;
    case Type::kTime:
      return either([&] { json.Set("type", "string").Set("format", "date-time"); },
                    [&] { number("number", 0, kMostSeconds); });
    case Type::kCells:
      return AddCells(json);
    case Type::kObject:
      if (field.is_wrapper()) return either(object, [&] { AddObject(field.members[0], json); });
      if (!field.has_short_form()) return object();
      return either(object, [&] { AddOneValue(field.members[0], is_json, json); });
  }
}

void AddSchema(const Field& field, bool is_json, JsonWriter& json) {
  if (field.most > 0) json.Set("type", "array").Set("maxItems", field.most).Object("items");
  AddOneValue(field, is_json, json);
  if (field.most > 0) json.End();
}

void AddResponse(std::string_view status, std::string_view description, std::string_view gives, JsonWriter& json) {
  json.Object(status).Set("description", description).Object("content");
  if (gives.find('/') != std::string_view::npos) {
    json.Raw(gives, "{}");
  } else {
    json.Raw("application/json", fmt::format(R"({{"schema":{{"$ref":"#/components/schemas/{}"}}}})", gives));
  }
  json.End().End();
}

void AddOperation(const Route& route, bool has_tokens, JsonWriter& json) {
  std::string method(route.method);
  std::ranges::transform(method, method.begin(), data::ToLower);
  json.Object(method).Set("operationId", route.name).Set("summary", route.summary);
  if (has_tokens && route.needs != Permission::kNone) json.Raw("security", R"([{"token":[]}])");
  if (route.has_body()) {
    json.Object("requestBody").Set("required", !route.may_omit_body());
    json.Object("content").Object("application/json").Object("schema");
    AddSchema(route.takes, true, json);
    json.End().End().End().End();
  } else {
    json.Array("parameters");
    for (const Field& field : route.takes.members) {
      json.Object().Set("name", field.name).Set("in", route.has_path_part() ? "path" : "query");
      AddSchema(field, false, json.Set("description", field.help).Set("required", field.required).Object("schema"));
      json.End().End();
    }
    json.End();
  }
  AddResponse("200", "The answer.", route.gives, json.Object("responses"));
  AddResponse("4XX", "The request is wrong, is not allowed, or does not suit the model.", "Error", json);
  AddResponse("503", "The server is at a limit, ran out of time, or cannot write its journal.", "Error", json);
  json.End().End();
}

}  // namespace

void DescribeApi(const RequestContext& context) {
  JsonWriter json;
  json.Set("openapi", "3.1.0").Object("info").Set("title", "Walnut").Set("version", Version());
  json.Set("description", kApiDescription).End().Object("paths");
  const std::span<const Route> routes = Routes();
  for (auto route = routes.begin(); route != routes.end();) {  // Those of one path stand together.
    const std::string_view path = route->path;
    json.Object(path);
    for (; route != routes.end() && route->path == path; ++route) {
      AddOperation(*route, context.backend.access.has_tokens(), json);
    }
    json.End();
  }
  json.End().Object("components").Raw("securitySchemes", R"({"token":{"type":"http","scheme":"bearer"}})");
  context.respond(json.Raw("schemas", kSchemas).Finish());
}

}  // namespace walnut::serve
