// The settings of a model's features. The blend has them too, through its WALS part.
#pragma once

#include "models/setting.h"

namespace walnut::models::wals {

inline constexpr Setting kFeaturePenalty = {
    .name = "feature_penalty",
    .least = 1e-3,
    .most = 1e6,
    .placeholder = "P",
    .help = "The pull of the item features' weights towards zero. Default: tuned.",
    .value = FieldAt<Settings, &Settings::features, &FeatureSettings::penalty>(),
    .given = FieldAt<TrainOptions, &TrainOptions::feature_penalty>()};

inline constexpr Setting kUserFeaturePenalty = {
    .name = "user_feature_penalty",
    .least = 1e-3,
    .most = 1e6,
    .placeholder = "P",
    .help = "The same for the user features. Default: tuned.",
    .value = FieldAt<Settings, &Settings::features, &FeatureSettings::user_penalty>(),
    .given = FieldAt<TrainOptions, &TrainOptions::user_feature_penalty>()};

inline constexpr Setting kColdNormalization = {
    .name = "cold_normalization",
    .most = 1,
    .placeholder = "S",
    .help = "From 0 to 1: how far cold items' vectors are brought to one length. Default: tuned.",
    .value = FieldAt<Settings, &Settings::features, &FeatureSettings::cold_normalization>(),
    .given = FieldAt<TrainOptions, &TrainOptions::cold_normalization>()};

inline constexpr Setting kColdPopularity = {
    .name = "cold_popularity",
    .most = 2,
    .placeholder = "K",
    .help = "From 0 to 2: how much a cold item's predicted popularity counts. Default: tuned.",
    .value = FieldAt<Settings, &Settings::features, &FeatureSettings::cold_popularity>(),
    .given = FieldAt<TrainOptions, &TrainOptions::cold_popularity>()};

inline constexpr Setting kColdLevel = {
    .name = "cold_level",
    .least = 1e-3,
    .most = 100,
    .placeholder = "X",
    .help =
        "Multiplies cold items' scores, and so sets their share of the lists. Default: 1, or lower if tuned by time.",
    .value = FieldAt<Settings, &Settings::features, &FeatureSettings::cold_level>(),
    .given = FieldAt<TrainOptions, &TrainOptions::cold_level>()};

}  // namespace walnut::models::wals
