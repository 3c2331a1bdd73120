// What the commands that print ranked lists have in common.
#pragma once

#include <cstdint>
#include <string_view>

#include "cli/command.h"
#include "core/function_ref.h"
#include "walnut/model.h"

namespace walnut::cli {

inline bool HasTitles(const Model& model) { return !model.info().title_column.empty(); }

// Asks for the lists of `count` rows a block at a time, so that memory stays small and the first lines come at once.
// `print(row, lists, q)` gets each list q with its row. Stops if the output's reader has gone.
void StreamLists(int64_t count, const Model& model, const ListOptions& options, Console& console,
                 FunctionRef<Rankings(RowRange)> ask, FunctionRef<void(int64_t, const Rankings&, int64_t)> print);

inline constexpr Argument kHistoryFlag = {"--history", Takes::kMany, "ITEM",
                                          "What a visitor did, in place of a user whom the model knows."};
inline constexpr Argument kValuesFlag = {"--values", Takes::kMany, "V",
                                         "A rating or a quantity for each item of the history."};

inline constexpr Argument kTypesFlag = {"--types", Takes::kMany, "TYPE",
                                        "For a sequence model, the kind of each event, such as view."};
inline constexpr Argument kTimesFlag = {"--times", Takes::kMany, "TIME", "And the time of each, oldest first."};

History HistoryOf(const Invocation& invocation);

}  // namespace walnut::cli
