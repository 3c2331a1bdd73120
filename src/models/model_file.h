// A model's file. Model::Save and Model::Load are in model_file.cc.
#pragma once

#include <cstdint>
#include <filesystem>

#include "io/safetensors.h"
#include "walnut/model.h"

namespace walnut::models {

// docs/model-file.md describes the format. A file claims the earliest version that can hold it.
inline constexpr io::FileFormat kModelFormat = {.name = "walnut model", .version = 2};

// The most events, or updates, that a file may claim. Adding a log's events to it cannot overflow.
inline constexpr int64_t kMaxCount = int64_t{1} << 60;

struct ModelData;

// Returns a writer that holds the whole model. It borrows the model's arrays.
io::SafetensorsWriter WriterFor(const ModelData& model);

struct FingerprintedModel {
  Model model;
  uint64_t fingerprint = 0;  // A hash of the very bytes that were loaded, even if the file was replaced meanwhile.
};

// Loads a private copy of the file, for a reader that will never save the model over it.
FingerprintedModel LoadWithFingerprint(const std::filesystem::path& file);

}  // namespace walnut::models
