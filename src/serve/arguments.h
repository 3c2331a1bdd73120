// Describes the arguments of a route. The same description validates a URL's query, validates a JSON body, and
// generates the OpenAPI schema.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace walnut::serve {

inline constexpr int64_t kMostCharacters = 1024;        // The longest id or other text.
inline constexpr int64_t kMostCellCharacters = 16'000;  // At four bytes each, they still fit a text of the journal.
inline constexpr int64_t kMostCells = 256;
inline constexpr int64_t kMostCount = 1000;
inline constexpr int64_t kMostLargeCount = 100'000;
inline constexpr int64_t kMostSerial = 1'000'000'000;
inline constexpr double kMostValue = 1e6;
inline constexpr double kMostSeconds = 1e11;  // A larger time is probably in milliseconds, and is refused.
inline constexpr size_t kMostJsonDepth = 8;

enum class Type {
  kId,          // Text that is not empty. In JSON, also an integer.
  kText,        // May be empty.
  kRule,        // Text in the form of Field::pattern, which the route parses.
  kCount,       // From 1 to kMostCount.
  kLargeCount,  // From 1 to kMostLargeCount.
  kOffset,      // From 0 to models::kMostOffset.
  kSerial,      // From 1 to kMostSerial.
  kValue,       // From -kMostValue to kMostValue.
  kSwitch,
  kTime,    // RFC 3339, or seconds since 1970.
  kCells,   // Only in JSON: an object whose members are an item's attributes.
  kObject,  // Only in JSON. See Field::has_short_form.
};

struct Field {
  std::string_view name;
  Type type = Type::kObject;
  std::string_view help;
  bool required = false;
  int64_t most = 0;  // If positive, the field is a list of at most this many values.
  std::vector<Field> members;
  std::string_view example;  // Only for a rule, such as "genre=jazz".
  std::string_view pattern;  // A regular expression that every such rule matches, for the OpenAPI schema.

  // Whether a bare value may replace the object, as "a" does {"item": "a"}. It may if the object is named and its first
  // member is its only required one.
  bool has_short_form() const;

  // Whether the object's only member is a list of objects. A client may then send a single element in its place.
  bool is_wrapper() const { return members.size() == 1 && members[0].type == Type::kObject && members[0].most > 0; }
};

// A value from a request, already validated against its Field.
struct Argument {
  struct Cell {
    std::string column;
    std::string text;              // A list's values are joined with |, and null is empty.
    std::optional<double> number;  // Set if it was given as a number, which a double holds exactly.
  };

  std::string_view name;
  std::string text;
  double number = 0;            // A switch is 0 or 1.
  int64_t time = 0;             // In microseconds since 1970.
  std::vector<Argument> parts;  // The members that were given, or the elements.
  std::vector<Cell> cells;

  // These look up a member by name. If the request omitted it, Find returns null and operator[] an empty Argument.
  const Argument* Find(std::string_view member) const;
  const Argument& operator[](std::string_view member) const;

  std::vector<std::string> texts() const;  // Returns the text of each element of a list.
};

// Both throw InvalidArgument, naming the field and what it takes.
Argument ParseQuery(const Field& object, std::string_view query);
Argument ParseBody(const Field& object, std::string_view json);

// Parses the last part of a URL's path as the only member of `object`.
Argument ParsePathPart(const Field& object, std::string_view part);

}  // namespace walnut::serve
