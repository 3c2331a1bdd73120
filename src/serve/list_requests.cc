#include "serve/list_requests.h"

#include <algorithm>
#include <utility>

#include "core/errors.h"
#include "jobs/options.h"
#include "jobs/rules.h"

namespace walnut::serve {
namespace {

template <typename Rule>
std::vector<Rule> ParseEach(const Argument& list, Rule (*parse)(std::string_view)) {
  std::vector<Rule> rules;
  for (const Argument& one : list.parts) {
    try {
      rules.push_back(parse(one.text));
    } catch (const jobs::UsageError& expected) {
      throw InvalidArgument("{} takes {}; got {}", list.name, expected.what(), Quoted(one.text));
    }
  }
  return rules;
}

// A request that names an unknown column is well formed, and it is the model that lacks something.
template <typename Make>
auto OnKnownColumns(const Make& make) {
  try {
    return make();
  } catch (const models::UnknownColumn& error) {
    throw NotFound("{}", error.what());
  }
}

// A site may send a user's features with every request. They count only until a training has learnt from the user.
void TakeFeatures(const RequestContext& context, Visitor& visitor, std::vector<std::string>& unknown) {
  const Model& model = context.served->model();
  const std::vector<Feature> given = ParseEach(context.given["features"], jobs::ParseFeature);
  if (given.empty() ||
      (visitor.row != models::kUnknownRow && models::FeaturesOf(model, visitor.row).view().rows() == 0))
    return;
  models::UserFeatures features = models::FeaturesOf(model, given, unknown);
  if (models::TellsAnything(features)) visitor.features = std::move(features);
}

}  // namespace

ListOptions ListOptionsOf(const Argument& given) {
  ListOptions options = {.include_seen = given["include_seen"].number != 0,
                         .exclude = given["exclude"].texts(),
                         .where = ParseEach(given["where"], jobs::ParseCondition),
                         .only_cold = given["only_cold"].number != 0,
                         .only_seen = given["only_seen"].number != 0,
                         .pin = given["pin"].texts(),
                         .max_per = ParseEach(given["max_per"], jobs::ParseCap),
                         .boost = ParseEach(given["boost"], jobs::ParseBoost),
                         .offset = static_cast<int64_t>(given["offset"].number)};
  if (const Argument* n = given.Find("n")) options.n = static_cast<int64_t>(n->number);
  if (const Argument* only = given.Find("only")) options.only = only->texts();
  return options;
}

models::Filter FilterOf(const Argument& given, const Model& model, std::optional<std::span<const int32_t>> subjects) {
  return OnKnownColumns([&] { return models::Filter(model, ListOptionsOf(given), models::Side::kItems, subjects); });
}

models::Filter FilterOf(const RequestContext& context, std::optional<std::span<const int32_t>> subjects) {
  return FilterOf(context.given, context.served->model(), subjects);
}

std::vector<std::string> ShownColumnsOf(const Argument& given, const Model& model) {
  return OnKnownColumns([&] { return models::ShownColumns(model, given["show"].texts()); });
}

std::vector<std::string> ShownColumnsOf(const RequestContext& context) {
  return ShownColumnsOf(context.given, context.served->model());
}

Visitor VisitorOf(const RequestContext& context, std::vector<std::string>& unknown) {
  const Argument* user = context.given.Find("user");
  Visitor visitor = user != nullptr ? context.served->Find(user->text) : Visitor();
  const Model& model = context.served->model();
  const int64_t now = visitor.news.empty() ? model.info().latest_time.value_or(0) : visitor.news.back().time;
  for (const Argument& step : context.given["history"].parts) {
    History one = {.items = {step["item"].text}, .types = {step["type"].text}};
    if (const Argument* value = step.Find("value")) one.values = {static_cast<float>(value->number)};
    if (const Argument* time = step.Find("time")) one.times = {time->time};
    for (models::PastEvent event : models::EventsOf(model, one, unknown)) {
      if (!event.is_timed) event.time = std::max(event.time, now);
      visitor.Add(event);
    }
    visitor.id.clear();  // This is not the user as the server knows them.
  }
  TakeFeatures(context, visitor, unknown);
  models::DropRepeatedNames(unknown);
  return visitor;
}

Error NoUser(const RequestContext& context) {
  return NotFound("the model has no user {}", Quoted(context.given["user"].text));
}

}  // namespace walnut::serve
