// Flags and helpers shared by the commands that print ranked lists.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "cli/command.h"
#include "core/function_ref.h"
#include "walnut/model.h"

namespace walnut::cli {

inline bool HasTitles(const Model& model) { return !model.info().title_column.empty(); }
inline bool HasColdItems(const Model& model) { return model.info().settings.features.of_items; }

// Gets the lists of `count` rows from `ask` in batches, so that memory stays small and the first lines appear at once.
// Calls `print(row, lists, q)` for each row, whose list is number q of `lists`. Stops early if the reader of standard
// output has exited.
void StreamLists(int64_t count, const Model& model, const ListOptions& options, Console& console,
                 FunctionRef<Rankings(RowRange)> ask, FunctionRef<void(int64_t, const Rankings&, int64_t)> print);

inline constexpr Argument kHistoryFlag = {"--history", Takes::kMany, "ITEM",
                                          "What a visitor did, in place of a user whom the model knows."};
inline constexpr Argument kValuesFlag = {"--values", Takes::kMany, "V",
                                         "A rating or a quantity for each item of the history."};

inline constexpr Argument kTypesFlag = {"--types", Takes::kMany, "TYPE",
                                        "For a sequence model, the kind of each event, such as view."};
inline constexpr Argument kTimesFlag = {"--times", Takes::kMany, "TIME", "And the time of each, oldest first."};

inline constexpr Argument kFeaturesFlag = {"--features", Takes::kMany, "COLUMN=VALUE",
                                           "Who the visitor is, for a model that was trained with --users."};

// Whether the question is about a visitor. Throws UsageError unless it is about exactly one of a visitor and `others`.
bool AsksForVisitor(const Invocation& invocation, std::vector<std::string_view> others);

History HistoryOf(const Invocation& invocation);

}  // namespace walnut::cli
