// The definition of a kind of model. With its Scorer, this is all that the rest of Walnut knows about a kind.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "als/epochs.h"
#include "models/model_part.h"
#include "models/scorer.h"
#include "models/setting.h"
#include "models/tuning.h"
#include "walnut/settings.h"
#include "walnut/train.h"

namespace walnut::models {

// A row of a kind's table of settings. The table gives the kind's flags and Python keywords, the keys in its files,
// and what the summary and the report say about it. A setting that the table lacks is an error to give.
struct KindSetting {
  enum class Role {
    kMain,      // The report shows it, and so do the summary's flags.
    kReported,  // The report shows it, and the summary's flags do unless it has its default.
    kMinor,     // Only the summary's flags show it, unless it has its default.
    kIgnored,   // It draws a warning and not an error, so that a command can be tried as it stands with this kind.
    kOfItemFeatures,  // Like kMinor, but only a model with item features has it.
    kOfUserFeatures,  // The same for user features.
  };

  const Setting* setting = nullptr;
  Role role = Role::kMinor;

  bool is_ignored() const { return role == Role::kIgnored; }
  bool is_of_features() const { return role == Role::kOfItemFeatures || role == Role::kOfUserFeatures; }
  bool AppliesTo(const Settings& model) const {
    return !is_of_features() || (role == Role::kOfItemFeatures ? model.features.of_items : model.features.of_users);
  }
};

struct FitContext {
  const Scorer* warm_start = nullptr;  // A scorer of the same kind on the same ids, for the fit to start from.
  CheckpointOptions checkpoint;
};

struct FittedScorer {
  std::shared_ptr<const Scorer> scorer;
  Settings settings;  // The given settings, with whatever the fit chose for itself.
  std::vector<als::EpochRecord> epochs;
};

struct KindDef {
  std::string_view name;  // The value of --model, and of "model" in the file.
  std::string_view help;  // A phrase for the help of --model, such as "one list for everyone".

  // `defaults.model` and `defaults.feedback` identify the kind. Two kinds may share a name if their feedback differs.
  Settings defaults;
  std::vector<KindSetting> settings;  // In the order in which they are shown.

  int format_version = 1;  // The earliest version of the model file that can hold this kind.

  bool needs_timelines = false;  // Whether the model keeps each user's events in order.
  bool reads_sequences = false;  // Whether it also keeps their types and sessions, and goes by rows if it has no times.
  bool is_seeded = true;         // Whether the fit depends on --seed.
  bool has_checkpoints = false;  // Whether the fit takes CheckpointOptions.
  bool shows_no_tune = true;     // Whether the flags that repeat a training start with --no-tune.

  bool is_personal = true;  // False if every user gets the same list.
  bool has_neighbours = false;
  bool has_explanations = false;
  bool keeps_baskets = false;         // Whether the model keeps the log's baskets, and so answers Together.
  bool learns_features = false;       // Whether the scorer gives cold items and users vectors. It must have factors.
  bool learns_items_unasked = false;  // Whether --item-features is auto by default.
  std::string_view explanation_base = "its base score";  // What Explanation::base stands for, said of the item.
  std::string_view export_note;  // A sentence for whoever exports the factors, if they are not the whole model.

  // Returns a phrase for the summary, such as "WALS with 64 factors".
  std::string (*describe)(const Settings& settings) = nullptr;

  // Optional. Returns a sentence of advice for the summary of a training, whose log lasts this long, or zero.
  std::string (*advise)(const Settings& settings, double span_seconds) = nullptr;

  // Optional. Throws InvalidArgument for a bad value of one of the kind's own settings.
  void (*validate)(const Settings& settings) = nullptr;

  // Optional. A kind without a tuner may say why it needs none, in a sentence for the summary.
  const Tuner* tuner = nullptr;
  std::string_view why_not_tuned;

  // `model` has its ids, pairs and timelines, and no scorer yet. Both read `settings` and not the model's own, so that
  // a scorer can be one part of a model of another kind.
  FittedScorer (*fit)(const ModelData& model, const Settings& settings, const FitContext& context) = nullptr;
  std::shared_ptr<const Scorer> (*load)(const ModelData& model, const Settings& settings,
                                        const PartReader& part) = nullptr;

  bool predicts_ratings() const { return defaults.feedback == Feedback::kExplicit; }

  // Returns the table's row for the setting, or null if it has none.
  const KindSetting* Find(const Setting& setting) const;

  // Whether the table has the setting, and does not ignore it.
  bool Uses(const Setting& setting) const;
};

// Every kind, with the default first. kinds/list.cc has the list.
std::span<const KindDef* const> Kinds();

// Adds a kind from outside the library. Call it before any model or option is used, with a definition that is never
// destroyed. Throws InvalidArgument if the definition is incomplete or clashes with another.
void RegisterKind(const KindDef& kind);

// Returns null if no kind has this model and this feedback.
const KindDef* FindKind(ModelKind model, Feedback feedback);

// Both throw InvalidArgument if there is no such kind. A ModelKind alone gives the first kind that has it.
const KindDef& KindOf(const Settings& settings);
const KindDef& KindOf(ModelKind model);

// Returns the first kind of each name: the choices of --model.
std::vector<const KindDef*> NamedKinds();

// Returns the kind that help and errors name for the setting: the default kind if it uses it, or else the simplest.
const KindDef& OwnerOf(const Setting& setting);

// Returns the first kind for which the member is true.
const KindDef& FirstKindWith(bool KindDef::* property);

// Returns the flags that choose such kinds, as in "--model blend or --model neighbours".
std::string FlagsOfKindsWith(bool KindDef::* property);

// Returns the settings of all kinds, each once.
std::vector<const Setting*> AllSettings();

}  // namespace walnut::models
