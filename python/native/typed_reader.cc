// Lends the library the readers of walnut._formats, for Parquet, Arrow files, workbooks and databases.
#include <utility>

#include "binding.h"
#include "data/read/text/addresses.h"
#include "data/read/typed_sources.h"
#include "walnut/error.h"

namespace walnut::python {
namespace {

ErrorCode CodeNamed(std::string_view name) {
  auto code = ErrorCode::kInvalidArgument;
  while (code != ErrorCode::kCancelled && Name(code) != name) code = static_cast<ErrorCode>(static_cast<int>(code) + 1);
  return code;
}

// Runs `work` with the GIL, on any thread. A walnut.Error becomes the library's own. Any other exception, such as
// KeyboardInterrupt, is left pending while the work unwinds as cancelled.
template <typename Work>
auto CallPython(const Work& work) {
  const nb::gil_scoped_acquire held;
  try {
    return work();
  } catch (nb::python_error& error) {
    if (error.matches(nb::module_::import_("walnut._errors").attr("Error"))) {
      throw Error(CodeNamed(ToText(error.value().attr("code"))), ToText(nb::str(error.value())));
    }
    const std::string name = ToText(error.type().attr("__name__"));
    error.restore();
    throw Error(ErrorCode::kCancelled, "reading ended with " + name);
  }
}

template <typename Exported>
void MoveOut(nb::handle capsule, const char* name, Exported* out) {
  auto* exported = static_cast<Exported*>(nb::borrow<nb::capsule>(capsule).data(name));
  *out = *exported;
  exported->release = nullptr;
}

// Reads a walnut._formats.Opened.
class PythonBatches final : public data::ArrowBatches {
 public:
  explicit PythonBatches(nb::object opened)
      : opened_(std::move(opened)), bytes_per_row_(nb::cast<double>(opened_.attr("bytes_per_row"))) {}

  ~PythonBatches() override {
    const nb::gil_scoped_acquire held;
    opened_.reset();
  }

  void GetSchema(ArrowSchema* out) override {
    CallPython([&] { MoveOut(opened_.attr("take")().attr("__arrow_c_schema__")(), "arrow_schema", out); });
  }

  void GetNext(ArrowArray* out) override {
    CallPython([&] {
      const nb::object batch = opened_.attr("take")();
      if (batch.is_none()) return;
      const nb::object capsules = batch.attr("__arrow_c_array__")();
      MoveOut(capsules[1], "arrow_array", out);
    });
  }

  bool RestartWith(std::span<const int64_t> columns) override {
    const std::vector<int64_t> positions(columns.begin(), columns.end());
    return CallPython([&] { return nb::cast<bool>(opened_.attr("restart_with")(positions)); });
  }

  double bytes_per_row() const override { return bytes_per_row_; }

 private:
  nb::object opened_;
  double bytes_per_row_;
};

data::TypedTable OpenInPython(const data::TypedSource& source, const std::string& query) {
  return CallPython([&] {
    const nb::object open = nb::module_::import_("walnut._formats").attr("open_table");
    const nb::object opened = open(ToStr(source.format->key), ToStr(source.location), ToStr(source.part), ToStr(query));
    return data::TypedTable{
        .format = ToText(opened.attr("format")),
        .notes = ToTexts(opened.attr("notes")),
        .batches = opened.attr("stream").is_none() ? nullptr : std::make_unique<PythonBatches>(opened),
        .text = ToText(opened.attr("text"))};
  });
}

}  // namespace

void BindTypedReader(nb::module_& module) {
  data::SetTypedReader(OpenInPython);
  module.def("split_at_passwords", [](nb::handle address) {
    std::vector<nb::str> pieces;
    for (const std::string& piece : data::SplitAtPasswords(ToText(address))) pieces.push_back(ToStr(piece));
    return pieces;
  });
}

}  // namespace walnut::python
