// Tensors of any dtype in a safetensors file, as checkpoints and saved graphs hold them.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "io/safetensors.h"
#include "walnut/tensor.h"

namespace walnut::graph {

// Returns a node's name as a part of a key. A name is any bytes, while a key must be UTF-8 that can be split into its
// parts again, so `%XX` stands for each byte that is in `reserved` or outside printable ASCII.
std::string PercentEncoded(std::string_view name, std::string_view reserved = "%");

class TensorWriter {
 public:
  explicit TensorWriter(io::FileFormat format) : file_(format) {}

  // Stores the tensor without its LoD. Throws InvalidArgument for a tensor of handles.
  void Add(const std::string& key, const Tensor& tensor);

  io::SafetensorsWriter& file() { return file_; }

 private:
  void AddStrings(const std::string& key, const Tensor& tensor);

  io::SafetensorsWriter file_;
  std::vector<Tensor> tensors_;  // The file only borrows these two.
  std::deque<std::string> texts_;
};

// Returns a tensor that TensorWriter stored, or throws DataLoss. A tensor of numbers borrows the file's memory.
Tensor ReadTensor(const io::SafetensorsReader& file, const std::string& key);

}  // namespace walnut::graph
