// Reads and writes a job's other files: the item table, the checkpoint, the model and the report.
#pragma once

#include <optional>
#include <string_view>

#include "eval/report/page.h"
#include "jobs/options.h"
#include "jobs/summaries.h"
#include "walnut/report.h"

namespace walnut::jobs {

inline constexpr std::string_view kCheckpointFormat = "walnut checkpoint";

// Whether two paths name the same place, which need not exist yet. An empty path names none.
bool IsSamePath(const std::filesystem::path& a, const std::filesystem::path& b);

// Throws if the model or the report could not be written, so that a job fails before its work and not after.
void RequireOutputs(const Options& options);

// Chooses the checkpoint file: the one that the options name, or else one beside the output. Throws if it could not be
// written, or would replace anything but a checkpoint of this format.
CheckpointOptions ChooseCheckpoint(const Options& options, std::string_view format = kCheckpointFormat);

// Reads the log. Throws if an output would overwrite one of the log's files.
Log ReadBesideOutputs(const LogSource& source, const ReadOptions& read, const Options& options);

// Throws if the item file cannot be opened as a table of items, or if the flags of a table are given without it. A
// table is read after the log, and such a mistake should not wait for that.
void RequireItemFile(const Options& options);

// Reads the table of Options::items, if there is one. Its id is the column that holds the items of the log and of the
// model, either of which may be null.
std::optional<ItemTable> ReadItemTable(const Options& options, const Log* log, const Model* model = nullptr);

// Does the same for Options::users.
std::optional<UserTable> ReadUserTable(const Options& options, const Log* log, const Model* model = nullptr);

// Counts the model's items that the table describes, and warns if there are none, or if leading zeros keep some
// apart.
TableFacts MatchItems(const ItemTable& items, const Model& model, Warnings& warnings);

// Counts the model's users that the table describes.
TableFacts MatchUsers(const UserTable& users, const Model& model);

// Each does nothing if the options name no file.
void SaveModel(const Model& model, const Options& options);
void SaveReport(const Model& model, ReportOptions contents, const Options& options,
                const eval::Census* census = nullptr);

}  // namespace walnut::jobs
