// Flags and helpers shared by the commands that print ranked lists.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cli/command.h"
#include "cli/row_printer.h"
#include "core/function_ref.h"
#include "walnut/model.h"

namespace walnut::cli {

inline bool HasTitles(const Model& model) { return !model.info().title_column.empty(); }
inline bool HasColdItems(const Model& model) { return model.info().settings.features.of_items; }

// The columns at the end of a row that describe its item: whether it is cold, its title, and what --show asks for.
class ItemColumns {
 public:
  // The model must outlive it. Throws InvalidArgument if --show names a column that the model lacks.
  ItemColumns(const Model& model, const jobs::Options& options);

  // Returns `first` and then these columns. An attribute whose name is taken gets "attribute_" before it.
  std::vector<Column> After(std::vector<Column> first) const;

  // A row of -1 stands for an item that the model lacks.
  void Print(int32_t row, RowPrinter& rows) const;

 private:
  const Model& model_;
  std::vector<std::string> shown_;
};

// Says which of the users the model lacks, if any.
void WarnOfUnknownUsers(const Model& model, std::span<const std::string> users, const ListOptions& options,
                        Console& console);

// The headings of the id that is asked about, which also names its flag, and of the users that are listed for it.
struct UserListHeadings {
  std::string asked;
  std::string listed;
};

// Prints the list of users that `ask` gives for each id of the flag. `stored_id` returns the model's spelling of an id.
void PrintUserLists(const Invocation& invocation, Console& console, const UserListHeadings& headings,
                    FunctionRef<Ranking(const std::string&)> ask,
                    FunctionRef<std::string_view(const std::string&)> stored_id);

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
