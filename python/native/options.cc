// The table of options, from which the package takes its keywords and their help.
#include "jobs/options.h"

#include <algorithm>

#include "binding.h"
#include "jobs/training_job.h"

namespace walnut::python {

void BindOptions(nb::module_& module) {
  using jobs::Job;
  using jobs::Option;
  using jobs::OptionType;
  nb::enum_<Job>(module, "Job")
      .value("SAMPLE", Job::kSample)
      .value("INSPECT", Job::kInspect)
      .value("TRAIN", Job::kTrain)
      .value("RECOMMEND", Job::kRecommend)
      .value("PREDICT", Job::kPredict)
      .value("SIMILAR", Job::kSimilar)
      .value("TOGETHER", Job::kTogether)
      .value("AUDIENCE", Job::kAudience)
      .value("RANK", Job::kRank)
      .value("HISTORY", Job::kHistory)
      .value("EVALUATE", Job::kEvaluate)
      .value("UPDATE", Job::kUpdate)
      .value("RETRAIN", Job::kRetrain)
      .value("FORGET", Job::kForget);
  nb::enum_<OptionType>(module, "OptionType")
      .value("SWITCH", OptionType::kSwitch)
      .value("INTEGER", OptionType::kInteger)
      .value("NUMBER", OptionType::kNumber)
      .value("TEXT", OptionType::kText)
      .value("DURATION", OptionType::kDuration)
      .value("TIME", OptionType::kTime)
      .value("PATH", OptionType::kPath)
      .value("MODEL", OptionType::kModel)
      .value("TABLE", OptionType::kTable)
      .value("IDS", OptionType::kIds)
      .value("PAIRS", OptionType::kPairs);
  nb::class_<Option>(module, "Option")
      .def_ro("name", &Option::name)
      .def_ro("type", &Option::type)
      .def_ro("value", &Option::value)
      .def_ro("help", &Option::help)
      .def_prop_ro("is_for_training",
                   [](const Option& option) { return std::ranges::count(jobs::kGroupsForTraining, option.group) > 0; });
  module.def("options_of", jobs::OptionsOf, nb::rv_policy::reference);
  module.def("find_option", jobs::FindOption, nb::rv_policy::reference);
}

}  // namespace walnut::python
