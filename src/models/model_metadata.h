// A model's settings and other single values, as the text of its file's metadata.
#pragma once

#include "io/safetensors.h"
#include "models/model_data.h"

namespace walnut::models {

// Writes all values but the scorer's own.
void WriteMetadata(const ModelData& model, io::SafetensorsWriter& file);

// A key that the file lacks leaves its field alone, so that later releases can add keys. Throws DataLoss for a value
// that is not of its field's type.
void ReadMetadata(const io::SafetensorsReader& file, ModelData& model);

}  // namespace walnut::models
