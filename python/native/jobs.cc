// The jobs that the command runs too, such as training and evaluating.
#include "jobs/jobs.h"

#include <functional>

#include "binding.h"
#include "jobs/warnings.h"
#include "sources.h"

namespace walnut::python {
namespace {

using jobs::Job;

using Said = std::tuple<nb::str, nb::str, Texts>;  // text, JSON, warnings

Said ToSaid(const jobs::Summary& summary) {
  return {ToStr(summary.text), ToStr(summary.json), ToStrs(summary.warnings)};
}

// Runs work(log, options).
template <typename Work>
auto RunOnLog(Job job, nb::handle source, const nb::dict& given, const OrNone& progress, const Work& work) {
  return RunJob(job, given, progress, [&, log = ToLogSource(source)](auto& options) { return work(log, options); });
}

std::tuple<Model, Said> ModelAndSaid(const auto& result) { return {result.model, ToSaid(result.summary)}; }

std::tuple<Model, Said> Train(nb::handle source, const nb::dict& given, const OrNone& progress) {
  return ModelAndSaid(RunOnLog(Job::kTrain, source, given, progress, jobs::TrainModel));
}

std::tuple<Model, Said> Update(const Model& model, const OrNone& source, const nb::dict& given,
                               const OrNone& progress) {
  return ModelAndSaid(
      RunOnLog(Job::kUpdate, HandleOf(source), given, progress, std::bind_front(jobs::UpdateModel, model)));
}

std::tuple<std::optional<Model>, Said> RetrainGated(const Model& model, const OrNone& source, const nb::dict& given,
                                                    const OrNone& progress) {
  const jobs::Gated result =
      RunOnLog(Job::kRetrain, HandleOf(source), given, progress, std::bind_front(jobs::RetrainModel, model));
  return {result.model, ToSaid(result.summary)};
}

std::tuple<Model, Said> Forget(const Model& model, nb::handle users, nb::handle items, const nb::dict& given) {
  return ModelAndSaid(
      RunJob(Job::kForget, given, std::nullopt, std::bind_front(jobs::Forget, model, ToTexts(users), ToTexts(items))));
}

Said EvaluateOn(const Model& model, nb::handle source, const nb::dict& given, const OrNone& progress) {
  return ToSaid(RunOnLog(Job::kEvaluate, source, given, progress, std::bind_front(jobs::EvaluateModel, model)).summary);
}

Said EvaluateBySplit(nb::handle source, const nb::dict& given, const OrNone& progress) {
  return ToSaid(RunOnLog(Job::kEvaluate, source, given, progress, jobs::EvaluateBySplit).summary);
}

Said InspectLog(nb::handle source, const nb::dict& given, const OrNone& progress) {
  return ToSaid(RunOnLog(Job::kInspect, source, given, progress, jobs::InspectLog));
}

Said Sample(const nb::dict& given, const OrNone& progress) {
  return ToSaid(RunJob(Job::kSample, given, progress, jobs::Sample));
}

}  // namespace

void BindJobs(nb::module_& module) {
  BindOptions(module);
  module.def("sample", Sample);
  module.def("inspect_log", InspectLog);
  module.def("inspect_model", [](const Model& model) { return ToSaid(jobs::InspectModel(model)); });
  module.def("train", Train);
  module.def("evaluate", EvaluateOn);
  module.def("evaluate_by_split", EvaluateBySplit);
  module.def("update", Update);
  module.def("retrain", RetrainGated);
  module.def("forget", Forget);
  module.def("unknown_warning", [](nb::handle unknown) { return ToStr(jobs::UnknownWarning(ToTexts(unknown))); });
}

}  // namespace walnut::python
