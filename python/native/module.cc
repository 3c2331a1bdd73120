// The module's entry point, and how errors, Ctrl-C and progress cross between the two languages.
#include <atomic>
#include <exception>

#include "binding.h"
#include "cli/main.h"
#include "walnut/error.h"

namespace walnut::python {
namespace {

std::atomic<int> default_threads = 0;

// A Python exception cannot cross the library. It is left pending while the work unwinds as cancelled.
bool ReportToPython(nb::handle callback, const Progress& progress) {
  const GilHeld held;
  if (PyErr_Occurred() != nullptr || PyErr_CheckSignals() != 0) return false;
  try {
    if (!callback.is_none()) callback(progress.stage, progress.done, progress.total);
    return true;
  } catch (nb::python_error& error) {
    error.restore();
    return false;
  }
}

void TranslateError(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    if (PyErr_Occurred() != nullptr) return;
    const nb::object make = nb::module_::import_("walnut._errors").attr("from_library");
    const nb::object raised = make(ToStr(error.what()), Name(error.code()));
    PyErr_SetObject(raised.type().ptr(), raised.ptr());
  }
}

void BindRuntime(nb::module_& module) {
  module.def("version", Version);
  module.def("simd_target", SimdTarget);
  module.def("set_threads", [](int threads) {
    const RunScope check({.threads = threads});
    default_threads = threads;
  });
  module.def("main", [](nb::handle arguments, nb::handle own_command) {
    const std::vector<std::string> texts = ToTexts(arguments);
    const std::vector<std::string> command = ToTexts(own_command);
    const GilReleased released;
    return cli::Main(texts, command);
  });
}

}  // namespace

RunOptions Interruptible(int threads, nb::handle progress) {
  return {.threads = threads != 0 ? threads : default_threads.load(),
          .progress = [progress](const Progress& state) { return ReportToPython(progress, state); }};
}

NB_MODULE(_native, module) {
  nb::set_leak_warnings(false);  // Users' objects may rightly outlive the interpreter, as in a daemon thread.
  nb::register_exception_translator(TranslateError);
  for (const auto bind : {BindRuntime, BindOperators, BindGraph, BindTable, BindRnn, BindWalsModel, BindFactors,
                          BindModel, BindJobs, BindTypedReader}) {
    bind(module);
  }
}

}  // namespace walnut::python
