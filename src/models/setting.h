// The description of one setting of a model, from which its flag, its Python keyword and its key in the file are made.
#pragma once

#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "walnut/settings.h"
#include "walnut/train.h"

namespace walnut::models {

// Reads and writes a member of `Owner` as a number. An enum's value is its position, and an empty optional is absent.
template <typename Owner>
struct Field {
  std::optional<double> (*get)(const Owner& owner) = nullptr;
  void (*set)(Owner& owner, std::optional<double> value) = nullptr;
};

template <typename T>
struct FieldCodec {
  static std::optional<double> Get(T member) { return static_cast<double>(member); }
  static T Make(std::optional<double> value) {
    return static_cast<T>(static_cast<std::conditional_t<std::is_enum_v<T>, int, T>>(value.value_or(0)));
  }
};

template <typename T>
struct FieldCodec<std::optional<T>> {
  static std::optional<double> Get(std::optional<T> member) {
    return member ? FieldCodec<T>::Get(*member) : std::nullopt;
  }
  static std::optional<T> Make(std::optional<double> value) {
    return value ? std::optional(FieldCodec<T>::Make(value)) : std::nullopt;
  }
};

// The field at the end of a path of members: FieldAt<Settings, &Settings::sequence, &SequenceSettings::dropout>().
template <typename Owner, auto... Path>
constexpr Field<Owner> FieldAt() {
  using Codec = FieldCodec<std::remove_cvref_t<decltype((std::declval<Owner&>().*....*Path))>>;
  return {.get = [](const Owner& owner) { return Codec::Get((owner.*....*Path)); },
          .set = [](Owner& owner, std::optional<double> value) { (owner.*....*Path) = Codec::Make(value); }};
}

struct Setting {
  enum class Type { kInteger, kNumber, kPositiveNumber, kDuration, kChoice };

  std::string_view name;      // The Python keyword. The flag has dashes for its underscores.
  std::string_view file_key;  // Its key in the file's metadata, where that is not `name`.
  std::string_view label;     // Its heading in the report.

  Type type = Type::kNumber;
  double least = 0;  // The range of an integer or a number, as its flag takes it.
  double most = std::numeric_limits<double>::max();
  std::span<const std::string_view> choices;  // The names of an enum's values, in their order.

  std::string_view placeholder;  // What stands for the value in help, such as "N". A choice needs none.
  std::string_view help;
  bool applies_to_answers = false;  // Whether the commands that ask a trained model take the flag too.

  Field<Settings> value;      // Where a model keeps the setting. A duration is in seconds.
  Field<TrainOptions> given;  // Where a caller gives it.

  // Returns "--half-life" for "half_life".
  std::string Flag() const;

  // Returns the name of a choice, or else the shortest digits that give the number back exactly.
  std::string Text(double number) const;

  // Reverses Text, and returns nothing for a text that is not of the setting's type.
  std::optional<double> FromText(std::string_view text) const;

  // Whether the flag accepts the number. A value that it refuses, such as zero epochs, means "let the fit choose".
  bool Accepts(double number) const;
};

}  // namespace walnut::models
