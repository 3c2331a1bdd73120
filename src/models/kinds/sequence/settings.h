// The settings that only the sequence model has.
#pragma once

#include <array>
#include <string_view>

#include "models/setting.h"

namespace walnut::models {

inline constexpr auto kSoftmaxNames = std::to_array<std::string_view>({"auto", "full", "sampled"});
inline constexpr auto kPrecisionNames = std::to_array<std::string_view>({"int8", "float"});

template <auto Member>
constexpr Field<Settings> SequenceField() {
  return FieldAt<Settings, &Settings::sequence, Member>();
}

inline constexpr Setting kLearningRate = {
    .name = "learning_rate",
    .label = "Learning rate",
    .type = Setting::Type::kPositiveNumber,
    .placeholder = "RATE",
    .help = "The size of Adam's steps. This and the next five are chosen if left out.",
    .value = SequenceField<&SequenceSettings::learning_rate>(),
    .given = FieldAt<TrainOptions, &TrainOptions::learning_rate>()};

inline constexpr Setting kDropout = {.name = "dropout",
                                     .label = "Dropout",
                                     .most = 1,
                                     .placeholder = "SHARE",
                                     .help = "The share of the activations that each training step leaves out.",
                                     .value = SequenceField<&SequenceSettings::dropout>(),
                                     .given = FieldAt<TrainOptions, &TrainOptions::dropout>()};

inline constexpr Setting kHistoryLength = {.name = "history_length",
                                           .type = Setting::Type::kInteger,
                                           .least = 2,
                                           .placeholder = "N",
                                           .help = "Longer histories are trained on in windows of this many events.",
                                           .value = SequenceField<&SequenceSettings::history_length>(),
                                           .given = FieldAt<TrainOptions, &TrainOptions::history_length>()};

inline constexpr Setting kBatchSize = {.name = "batch_size",
                                       .type = Setting::Type::kInteger,
                                       .least = 1,
                                       .placeholder = "N",
                                       .help = "The events in each training step.",
                                       .value = SequenceField<&SequenceSettings::batch_size>(),
                                       .given = FieldAt<TrainOptions, &TrainOptions::batch_size>()};

inline constexpr Setting kSoftmax = {.name = "softmax",
                                     .label = "Softmax",
                                     .type = Setting::Type::kChoice,
                                     .choices = kSoftmaxNames,
                                     .help = "Whether the next item is told from all others, or from a sample.",
                                     .value = SequenceField<&SequenceSettings::softmax>(),
                                     .given = FieldAt<TrainOptions, &TrainOptions::softmax>()};

inline constexpr Setting kNegatives = {.name = "negatives",
                                       .type = Setting::Type::kInteger,
                                       .least = 1,
                                       .placeholder = "N",
                                       .help = "The size of that sample.",
                                       .value = SequenceField<&SequenceSettings::negatives>(),
                                       .given = FieldAt<TrainOptions, &TrainOptions::negatives>()};

inline constexpr Setting kPrecision = {
    .name = "precision",
    .label = "Precision",
    .type = Setting::Type::kChoice,
    .choices = kPrecisionNames,
    .help = "Of the RNN's weights when it answers. Default: int8, or as it was trained.",
    .applies_to_answers = true,
    .value = SequenceField<&SequenceSettings::precision>(),
    .given = FieldAt<TrainOptions, &TrainOptions::precision>()};

}  // namespace walnut::models
