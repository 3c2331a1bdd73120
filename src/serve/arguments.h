// What a route takes. One description serves to check a URL's query, to check a JSON body, and to write the schema.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace walnut::serve {

inline constexpr int64_t kMostCharacters = 1024;  // Of an id, or any other text.
inline constexpr int64_t kMostCount = 1000;
inline constexpr double kMostValue = 1e6;
inline constexpr double kMostSeconds = 1e11;  // So that milliseconds do not pass for seconds.
inline constexpr size_t kMostJsonDepth = 8;

enum class Type {
  kId,         // Text that is not empty. In JSON, also an integer.
  kText,       // May be empty.
  kCondition,  // "COLUMN=VALUE"
  kCount,      // From 1 to kMostCount.
  kValue,      // From -kMostValue to kMostValue.
  kSwitch,
  kTime,    // RFC 3339, or seconds since 1970.
  kObject,  // Only in JSON. If its first member is the only required one, that alone may stand for it.
};

struct Field {
  std::string_view name;
  Type type = Type::kObject;
  std::string_view help;
  bool required = false;
  int64_t most = 0;  // If above zero, the field is a list of at most so many.
  std::vector<Field> members;

  // Whether a value of the first member may stand for the object: "a" for {"item": "a"}.
  bool has_short_form() const;

  // Whether the object is only a list of objects. Then one of those may stand for it.
  bool is_wrapper() const { return members.size() == 1 && members[0].type == Type::kObject && members[0].most > 0; }
};

// A value that fits its Field.
struct Argument {
  std::string_view name;
  std::string text;
  double number = 0;            // A switch is 0 or 1.
  int64_t time = 0;             // In microseconds since 1970.
  std::vector<Argument> parts;  // The members that were given, or the elements.

  // The member of this name. If it was not given, Find gives null, and the subscript an empty one.
  const Argument* Find(std::string_view member) const;
  const Argument& operator[](std::string_view member) const;

  std::vector<std::string> texts() const;  // Of the elements.
};

// Both throw InvalidArgument, naming the field and what it takes.
Argument ParseQuery(const Field& object, std::string_view query);
Argument ParseBody(const Field& object, std::string_view json);

// The last part of a path, as the one member of `object`.
Argument ParsePathPart(const Field& object, std::string_view part);

}  // namespace walnut::serve
