// Numbers the words of a vocabulary file, turns a sentence into ids, and turns those back into words.
#include <walnut/table.h>

#include <cstdint>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <string>

int main() {
  using walnut::DType, walnut::Table, walnut::Tensor, walnut::TextFileOptions;
  const char* file = "example_vocabulary.txt";
  std::ofstream(file) << "the\nwalnut\ntree\ngrows\n";

  Table ids = Table::Static(DType::kString, DType::kInt64);
  ids.InitializeFromTextFile(file);
  Table words = Table::Static(DType::kInt64, DType::kString);
  words.InitializeFromTextFile(file,
                               {.key_index = TextFileOptions::kLineNumber, .value_index = TextFileOptions::kWholeLine});
  std::remove(file);

  const Tensor sentence = Tensor::Vector<std::string>({"the", "old", "walnut", "grows"});
  const Tensor encoded = ids.Find(sentence, Tensor::Scalar<int64_t>(-1));
  const Tensor decoded = words.Find(encoded, Tensor::Scalar<std::string>("<unknown>"));
  for (int64_t i = 0; i < sentence.size(); ++i) {
    std::cout << encoded.Flat<int64_t>()[i] << ' ' << decoded.Flat<std::string>()[i] << '\n';
  }
}
