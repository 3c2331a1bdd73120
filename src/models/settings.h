#pragma once

#include <array>
#include <string_view>

#include "walnut/settings.h"

namespace walnut::models {

// Fixed settings that suit most logs of that feedback.
Settings DefaultSettings(Feedback feedback);
Settings DefaultSequenceSettings();

// Throws InvalidArgument, naming the flag and its range.
void Validate(const Settings& settings);

// The names of an enum's values, in their order, as flags and model files spell them.
constexpr auto NamesOf(ModelKind) { return std::to_array<std::string_view>({"wals", "popular", "sequence"}); }
constexpr auto NamesOf(Feedback) { return std::to_array<std::string_view>({"implicit", "explicit"}); }
constexpr auto NamesOf(Solver) { return std::to_array<std::string_view>({"cg", "exact"}); }
constexpr auto NamesOf(Weighting) { return std::to_array<std::string_view>({"binary", "log", "linear"}); }
constexpr auto NamesOf(Softmax) { return std::to_array<std::string_view>({"auto", "full", "sampled"}); }
constexpr auto NamesOf(Precision) { return std::to_array<std::string_view>({"int8", "float"}); }

template <typename Enum>
constexpr std::string_view NameOf(Enum value) {
  return NamesOf(value).at(static_cast<size_t>(value));
}

}  // namespace walnut::models
