#include "serve/arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include "core/errors.h"
#include "data/event_log.h"
#include "data/read/values/dates.h"
#include "io/percent_decoding.h"
#include "models/retrieval/filter.h"

namespace walnut::serve {
namespace {

using simdjson::dom::element;

constexpr double kExactIntegers = 0x1p53;

std::string Expectation(Type type) {
  switch (type) {
    case Type::kId:
      return fmt::format("an id of 1 to {} characters", kMostCharacters);
    case Type::kText:
    case Type::kRule:
      return fmt::format("text of at most {} characters", kMostCharacters);
    case Type::kOffset:
      return fmt::format("a whole number from 0 to {}", models::kMostOffset);
    case Type::kCount:
      return fmt::format("a whole number from 1 to {}", kMostCount);
    case Type::kLargeCount:
      return fmt::format("a whole number from 1 to {}", kMostLargeCount);
    case Type::kSerial:
      return fmt::format("a whole number from 1 to {}", kMostSerial);
    case Type::kValue:
      return fmt::format("a number from -{0:.0f} to {0:.0f}", kMostValue);
    case Type::kSwitch:
      return "true or false";
    case Type::kTime:
      return "a time such as \"2024-03-01T12:00:00Z\", or seconds since 1970";
    case Type::kCells:
      return R"(an object such as {"price": 4.5})";
    case Type::kObject:
      break;
  }
  return "an object";
}

Error Unfit(const Field& field, std::string_view got) {
  return InvalidArgument("{} takes {}; got {}", field.name, Expectation(field.type), Quoted(got));
}

bool IsShort(std::string_view text, int64_t most = kMostCharacters) {
  const auto starts_character = [](char byte) { return (byte & 0xC0) != 0x80; };
  return std::ssize(text) <= 4 * most && std::ranges::count_if(text, starts_character) <= most;
}

// These two return whether the value fits the type.
bool TakeText(Type type, std::string_view text, Argument& argument) {
  argument.text = text;
  if (!IsShort(text)) return false;
  if (type != Type::kTime) return type == Type::kText || type == Type::kRule || (type == Type::kId && !text.empty());
  const auto [day_first, month_first] = data::ParseDate(text);
  argument.time = day_first.value_or(0);
  return day_first && day_first == month_first;
}

bool TakeNumber(Type type, double number, Argument& argument) {
  argument.number = number;
  if (type == Type::kCount) return number >= 1 && number <= kMostCount && number == std::floor(number);
  if (type == Type::kOffset) return number >= 0 && number <= models::kMostOffset && number == std::floor(number);
  if (type == Type::kLargeCount) return number >= 1 && number <= kMostLargeCount && number == std::floor(number);
  if (type == Type::kSerial) return number >= 1 && number <= kMostSerial && number == std::floor(number);
  if (type == Type::kValue) return std::abs(number) <= kMostValue;
  if (type != Type::kTime || !(number >= 0 && number <= kMostSeconds)) return false;
  argument.time = std::llround(number * data::kMicrosPerSecond);
  return true;
}

Argument FromText(const Field& field, std::string_view text) {
  Argument argument = {.name = field.name};
  bool fits = false;
  if (field.type == Type::kSwitch) {
    fits = text == "true" || text == "false";
    argument.number = text == "true" ? 1 : 0;
  } else if (field.type == Type::kCount || field.type == Type::kLargeCount || field.type == Type::kOffset ||
             field.type == Type::kSerial) {
    int count = -1;
    const char* end = text.data() + text.size();
    fits = std::from_chars(text.data(), end, count).ptr == end && TakeNumber(field.type, count, argument);
  } else {
    fits = TakeText(field.type, text, argument);
  }
  if (!fits) throw Unfit(field, text);
  return argument;
}

const Field& MemberOf(const Field& object, std::string_view name) {
  const auto member = std::ranges::find(object.members, name, &Field::name);
  if (member != object.members.end()) return *member;
  std::vector<std::string_view> names(object.members.size());
  std::ranges::transform(object.members, names.begin(), &Field::name);
  throw InvalidArgument("there is no field {} here{}{}", Quoted(name), names.empty() ? "" : "; the fields are ",
                        fmt::join(names, ", "));
}

void AddMember(Argument member, Argument& object) {
  if (object.Find(member.name) != nullptr) throw InvalidArgument("{} is given twice", member.name);
  object.parts.push_back(std::move(member));
}

void AddElement(const Field& field, Argument one, Argument& list) {
  if (std::ssize(list.parts) == field.most) throw InvalidArgument("{} takes at most {} values", field.name, field.most);
  list.parts.push_back(std::move(one));
}

Argument Complete(const Field& field, Argument object) {
  for (const Field& member : field.members) {
    if (member.required && object.Find(member.name) == nullptr) throw InvalidArgument("{} is missing", member.name);
  }
  return object;
}

std::string Decoded(std::string_view encoded, io::PlusSign plus) {
  std::optional<std::string> text = io::PercentDecoded(encoded, plus);
  if (!text) throw InvalidArgument("{} has a % without two hexadecimal digits; write % as %25", Quoted(encoded));
  return *std::move(text);
}

std::string ValueText(std::string_view column, element json) {
  if (json.is_string()) return std::string(json.get_string().value_unsafe());
  if (json.type() == simdjson::dom::element_type::DOUBLE) return fmt::to_string(json.get_double().value_unsafe());
  if (json.is_number() || json.is_bool()) return simdjson::minify(json);
  throw InvalidArgument("the attribute {} takes text, a number, true, false, a list of those, or null; got {}",
                        Quoted(column), Quoted(simdjson::minify(json)));
}

Argument::Cell CellFromJson(std::string_view column, element json) {
  if (column.empty() || !IsShort(column)) {
    throw InvalidArgument("an attribute needs a name of 1 to {} characters; got {}", kMostCharacters, Quoted(column));
  }
  Argument::Cell cell = {.column = std::string(column)};
  if (simdjson::dom::array values; json.get(values) == simdjson::SUCCESS) {
    for (const element value : values) cell.text.append(cell.text.empty() ? "" : "|").append(ValueText(column, value));
  } else if (!json.is_null()) {
    cell.text = ValueText(column, json);
  }
  if (double number = 0; json.get(number) == simdjson::SUCCESS && std::abs(number) < kExactIntegers)
    cell.number = number;
  if (IsShort(cell.text, kMostCellCharacters)) return cell;
  throw InvalidArgument("the attribute {} takes at most {} characters", Quoted(column), kMostCellCharacters);
}

std::vector<Argument::Cell> CellsFromJson(const Field& field, simdjson::dom::object json) {
  std::vector<Argument::Cell> cells;
  for (const auto [column, value] : json) {
    if (std::ssize(cells) == kMostCells) throw InvalidArgument("{} takes at most {} members", field.name, kMostCells);
    if (std::ranges::find(cells, column, &Argument::Cell::column) != cells.end()) {
      throw InvalidArgument("the attribute {} is given twice", Quoted(column));
    }
    cells.push_back(CellFromJson(column, value));
  }
  return cells;
}

Argument FromJson(const Field& field, element json);

Argument ListFromJson(const Field& field, element json) {
  simdjson::dom::array array;
  if (json.get(array) != simdjson::SUCCESS) {
    throw InvalidArgument("{} takes a list{}", field.name,
                          field.example.empty() ? "" : fmt::format(R"(, such as ["{}"])", field.example));
  }
  Argument list = {.name = field.name};
  for (const element one : array) {
    Argument parsed;
    try {
      parsed = FromJson(field, one);
    } catch (const Error& error) {
      throw InvalidArgument("in {}[{}], {}", field.name, list.parts.size(), error.what());
    }
    AddElement(field, std::move(parsed), list);
  }
  return list;
}

Argument ObjectFromJson(const Field& field, simdjson::dom::object json) {
  Argument object = {.name = field.name};
  if (field.is_wrapper() && json[field.members[0].name].error() != simdjson::SUCCESS) {
    object.parts.push_back({.name = field.members[0].name, .parts = {ObjectFromJson(field.members[0], json)}});
    return object;
  }
  for (const auto [name, value] : json) {
    const Field& member = MemberOf(field, name);
    if (!value.is_null()) AddMember(member.most > 0 ? ListFromJson(member, value) : FromJson(member, value), object);
  }
  return Complete(field, std::move(object));
}

Argument FromJson(const Field& field, element json) {
  Argument argument = {.name = field.name};
  bool fits = false;
  if (field.type == Type::kObject) {
    if (json.is_object()) return ObjectFromJson(field, json.get_object().value_unsafe());
    fits = field.has_short_form();
    if (fits) argument.parts.push_back(FromJson(field.members[0], json));
  } else if (field.type == Type::kCells) {
    fits = json.is_object();
    if (fits) argument.cells = CellsFromJson(field, json.get_object().value_unsafe());
  } else if (json.is_string()) {
    fits = TakeText(field.type, json.get_string().value_unsafe(), argument);
  } else if (json.is_bool()) {
    fits = field.type == Type::kSwitch;
    argument.number = json.get_bool().value_unsafe() ? 1 : 0;
  } else if (json.is_number()) {
    const double number = json.get_double().value_unsafe();
    if (field.type == Type::kId) {  // From 2^53 on, the client may have rounded it.
      fits = std::abs(number) < kExactIntegers && number == std::floor(number);
      if (fits) argument.text = fmt::to_string(static_cast<int64_t>(number));
    } else {
      fits = TakeNumber(field.type, number, argument);
    }
  }
  if (!fits)
    throw Unfit(field, json.is_string() ? std::string(json.get_string().value_unsafe()) : simdjson::minify(json));
  return argument;
}

}  // namespace

bool Field::has_short_form() const {
  return !name.empty() && std::ranges::count(members, true, &Field::required) == 1 && members[0].required;
}

const Argument* Argument::Find(std::string_view member) const {
  const auto found = std::ranges::find(parts, member, &Argument::name);
  return found == parts.end() ? nullptr : &*found;
}

const Argument& Argument::operator[](std::string_view member) const {
  static const Argument absent;
  const Argument* found = Find(member);
  return found != nullptr ? *found : absent;
}

std::vector<std::string> Argument::texts() const {
  std::vector<std::string> all(parts.size());
  std::ranges::transform(parts, all.begin(), &Argument::text);
  return all;
}

// uriparser's own splitter of queries would cut a value at %00, and accept a malformed escape.
Argument ParseQuery(const Field& object, std::string_view query) {
  Argument parsed;
  while (!query.empty()) {
    const std::string_view pair = query.substr(0, query.find('&'));
    query.remove_prefix(std::min(pair.size() + 1, query.size()));
    if (pair.empty()) continue;
    const std::string_view name = pair.substr(0, pair.find('='));
    const Field& field = MemberOf(object, Decoded(name, io::PlusSign::kSpace));
    Argument value =
        FromText(field, Decoded(pair.substr(std::min(name.size() + 1, pair.size())), io::PlusSign::kSpace));
    if (field.most == 0) {
      AddMember(std::move(value), parsed);
      continue;
    }
    if (parsed.Find(field.name) == nullptr) parsed.parts.push_back({.name = field.name});
    AddElement(field, std::move(value), *std::ranges::find(parsed.parts, field.name, &Argument::name));
  }
  return Complete(object, std::move(parsed));
}

Argument ParseBody(const Field& object, std::string_view json) {
  thread_local simdjson::dom::parser parser;
  if (parser.max_depth() != kMostJsonDepth && parser.allocate(1 << 12, kMostJsonDepth) != simdjson::SUCCESS) {
    throw std::bad_alloc();
  }
  const simdjson::padded_string padded(json);
  if (padded.data() == nullptr) throw std::bad_alloc();
  simdjson::dom::object root;
  switch (const simdjson::error_code error = parser.parse(padded).get(root)) {
    case simdjson::SUCCESS:
      return ObjectFromJson(object, root);
    case simdjson::MEMALLOC:
      throw std::bad_alloc();
    case simdjson::DEPTH_ERROR:
      throw InvalidArgument("the body's JSON passes the limit of {} levels", kMostJsonDepth);
    case simdjson::EMPTY:
    case simdjson::INCORRECT_TYPE:
      throw InvalidArgument("the body must be a JSON object");
    default:
      throw InvalidArgument("the body is not valid JSON: {}", simdjson::error_message(error));
  }
}

Argument ParsePathPart(const Field& object, std::string_view part) {
  return {.parts = {FromText(object.members[0], Decoded(part, io::PlusSign::kLiteral))}};
}

}  // namespace walnut::serve
