#include "walnut/table.h"

#include "binding.h"

namespace walnut::python {
namespace {

// A method that takes tensors alone, called with arrays.
template <auto kMethod, typename... Arrays>
auto OnArrays(Table& table, const Arrays&... arrays) {
  return WithoutGil([&, ... tensors = ToTensor(arrays)] { return (table.*kMethod)(tensors...); });
}

Table MakeDense(const Array& empty_key, const std::optional<Array>& deleted_key, std::string_view value_dtype,
                const std::vector<int64_t>& value_shape, int64_t buckets, float max_load_factor) {
  DenseTableOptions options{
      .value_shape = Shape(value_shape), .initial_num_buckets = buckets, .max_load_factor = max_load_factor};
  if (deleted_key) options.deleted_key = ToTensor(*deleted_key);
  return Table::Dense(ToTensor(empty_key), ParseDType(value_dtype), options);
}

void ReadTextFile(Table& table, const nb::bytes& file, int64_t key_index, int64_t value_index, int64_t vocab_size,
                  uint8_t delimiter, int64_t offset) {
  WithoutGil([&, path = ToText(file)] {
    table.InitializeFromTextFile(path, {key_index, value_index, vocab_size, static_cast<char>(delimiter), offset});
  });
}

}  // namespace

void BindTable(nb::module_& module) {
  nb::class_<Table>(module, "Table")
      .def_static("static", [](std::string_view key,
                               std::string_view value) { return Table::Static(ParseDType(key), ParseDType(value)); })
      .def_static("mutable",
                  [](std::string_view key, std::string_view value, const std::vector<int64_t>& value_shape) {
                    return Table::Mutable(ParseDType(key), ParseDType(value), Shape(value_shape));
                  })
      .def_static("dense", MakeDense, nb::arg("empty_key"), nb::arg("deleted_key").none(), nb::arg("value_dtype"),
                  nb::arg("value_shape"), nb::arg("buckets"), nb::arg("max_load_factor"))
      .def_static("shared",
                  [](nb::handle name, nb::handle container) { return FindTable(ToText(name), ToText(container)); })
      .def_prop_ro("key_dtype", [](const Table& table) { return Name(table.key_dtype()); })
      .def_prop_ro("value_dtype", [](const Table& table) { return Name(table.value_dtype()); })
      .def_prop_ro("key_shape", [](const Table& table) { return *ToSizes(table.key_shape()); })
      .def_prop_ro("value_shape", [](const Table& table) { return *ToSizes(table.value_shape()); })
      .def("size", OnArrays<&Table::size>)
      .def("initialized", OnArrays<&Table::initialized>)
      .def("find", [](Table& table, const Array& keys,
                      const Array& absent) { return ToArray(OnArrays<&Table::Find>(table, keys, absent)); })
      .def("find_ids",
           [](Table& table, const Array& keys, int64_t buckets) {
             return ToArray(WithoutGil([&, tensor = ToTensor(keys)] { return table.FindIds(tensor, buckets); }));
           })
      .def("contains", [](Table& table, const Array& keys) { return ToArray(OnArrays<&Table::Contains>(table, keys)); })
      .def("insert", OnArrays<&Table::Insert, Array, Array>)
      .def("remove", OnArrays<&Table::Remove, Array>)
      .def("replace", OnArrays<&Table::Import, Array, Array>)
      .def("initialize", OnArrays<&Table::Initialize, Array, Array>)
      .def("initialize_from_text_file", ReadTextFile)
      .def("export",
           [](Table& table) {
             TableContents contents = OnArrays<&Table::Export>(table);
             return std::tuple(ToArray(std::move(contents.keys)), ToArray(std::move(contents.values)));
           })
      .def("share", [](const Table& table, nb::handle name, nb::handle container) {
        return table.Share(ToText(name), ToText(container));
      });
  module.def("clear_container", ClearContainer);
  module.def("clear_all_containers", ClearAllContainers);
}

}  // namespace walnut::python
