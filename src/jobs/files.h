// What a job reads and writes beside its log.
#pragma once

#include <optional>
#include <string_view>

#include "eval/report/page.h"
#include "jobs/options.h"
#include "jobs/summaries.h"
#include "walnut/report.h"

namespace walnut::jobs {

// Throws if the model or the report could not be written, so that it happens before the work and not after.
void RequireOutputs(const Options& options);

// The file that was named, or else one beside the output. Throws if it could not be written, or
// would replace anything but a checkpoint of this format.
CheckpointOptions ChooseCheckpoint(const Options& options, std::string_view format = "walnut checkpoint");

// Reads, and refuses if an output would replace one of the log's files.
Log ReadBesideOutputs(const LogSource& source, const ReadOptions& read, const Options& options);

// The table of Options::items, if there is one.
std::optional<ItemTable> ReadItemTable(const Options& options);

// Adds a warning if the table has no item of the model.
ItemFacts MatchItems(const ItemTable& items, const Model& model, Warnings& warnings);

// Each does nothing if the options name no file.
void SaveModel(const Model& model, const Options& options);
void SaveReport(const Model& model, ReportOptions contents, const Options& options,
                const eval::Census* census = nullptr);

}  // namespace walnut::jobs
