// The settings that several kinds of model share. A kind defines any others in its own folder.
#pragma once

#include <array>
#include <string_view>

#include "models/setting.h"
#include "walnut/settings.h"

namespace walnut::models {

// The names of each enum's values, in their order, as flags and model files spell them.
inline constexpr auto kFeedbackNames = std::to_array<std::string_view>({"implicit", "explicit"});
inline constexpr auto kSolverNames = std::to_array<std::string_view>({"cg", "exact"});
inline constexpr auto kWeightingNames = std::to_array<std::string_view>({"binary", "log", "linear"});

inline constexpr Setting kFactors = {.name = "factors",
                                     .label = "Factors",
                                     .type = Setting::Type::kInteger,
                                     .least = 1,
                                     .placeholder = "K",
                                     .help = "The length of each user's and item's vector. Default: tuned.",
                                     .value = FieldAt<Settings, &Settings::factors>(),
                                     .given = FieldAt<TrainOptions, &TrainOptions::factors>()};

inline constexpr Setting kEpochs = {.name = "epochs",
                                    .label = "Epochs",
                                    .type = Setting::Type::kInteger,
                                    .least = 1,
                                    .placeholder = "N",
                                    .help = "Passes over the users and the items. Default: tuned.",
                                    .value = FieldAt<Settings, &Settings::epochs>(),
                                    .given = FieldAt<TrainOptions, &TrainOptions::epochs>()};

inline constexpr Setting kRegularization = {.name = "regularization",
                                            .label = "Regularisation",
                                            .placeholder = "L",
                                            .help = "The pull of the factors towards zero. Default: tuned.",
                                            .value = FieldAt<Settings, &Settings::regularization>(),
                                            .given = FieldAt<TrainOptions, &TrainOptions::regularization>()};

inline constexpr Setting kUnobservedWeight = {.name = "unobserved_weight",
                                              .label = "Unobserved weight",
                                              .placeholder = "W",
                                              .help = "The weight of a pair that is not in the log. Default: tuned.",
                                              .value = FieldAt<Settings, &Settings::unobserved_weight>(),
                                              .given = FieldAt<TrainOptions, &TrainOptions::unobserved_weight>()};

inline constexpr Setting kFrequencyScaling = {.name = "frequency_scaling",
                                              .most = 2,
                                              .placeholder = "NU",
                                              .help = "How regularization grows with a row's weight. Default: 1.",
                                              .value = FieldAt<Settings, &Settings::frequency_scaling>(),
                                              .given = FieldAt<TrainOptions, &TrainOptions::frequency_scaling>()};

inline constexpr Setting kWeighting = {.name = "weighting",
                                       .label = "Weighting",
                                       .type = Setting::Type::kChoice,
                                       .choices = kWeightingNames,
                                       .help = "How a pair's summed values become its weight. Default: tuned.",
                                       .value = FieldAt<Settings, &Settings::weighting>(),
                                       .given = FieldAt<TrainOptions, &TrainOptions::weighting>()};

inline constexpr Setting kHalfLife = {.name = "half_life",
                                      .file_key = "half_life_seconds",
                                      .label = "Half-life",
                                      .type = Setting::Type::kDuration,
                                      .placeholder = "14d|none",
                                      .help = "The age at which an event counts half. Default: tuned.",
                                      .value = FieldAt<Settings, &Settings::half_life_seconds>(),
                                      .given = FieldAt<TrainOptions, &TrainOptions::half_life_seconds>()};

inline constexpr Setting kSolver = {.name = "solver",
                                    .type = Setting::Type::kChoice,
                                    .choices = kSolverNames,
                                    .help = "Conjugate gradients (the default), or a slower Cholesky solve.",
                                    .value = FieldAt<Settings, &Settings::solver>(),
                                    .given = FieldAt<TrainOptions, &TrainOptions::solver>()};

// A model file has the keys of all these, whichever of them its kind uses.
inline constexpr std::array kSharedSettings = {&kFactors,          &kEpochs,    &kRegularization, &kUnobservedWeight,
                                               &kFrequencyScaling, &kWeighting, &kHalfLife,       &kSolver};

// Throws InvalidArgument for settings of no kind, or for a value out of range, naming its flag.
void Validate(const Settings& settings);

// Throws InvalidArgument if a count is below 1.
void RequirePositive(const Setting& setting, const Settings& settings);

}  // namespace walnut::models
