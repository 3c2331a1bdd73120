// A model, its questions and its sessions.
#include "binding.h"
#include "jobs/jobs.h"
#include "jobs/warnings.h"
#include "models/history.h"
#include "models/kind.h"
#include "models/retrieval/filter.h"
#include "sources.h"
#include "walnut/onnx.h"
#include "walnut/session.h"

namespace walnut::python {
namespace {

using jobs::Job;

using Entry = std::tuple<nb::any, float, nb::str>;   // id, score, title
using ColdMarks = std::optional<std::vector<bool>>;  // Absent for a model without item features.

// Each attribute that was asked for, with a cell for each entry.
using Shown = std::vector<std::tuple<nb::str, Texts>>;
using List = std::tuple<std::vector<Entry>, std::string_view, Texts, ColdMarks, Shown, int64_t>;  // As a Ranking.

// The offsets, rows, scores and sources, the unknown names, the attributes to show, and the offset of the page.
using Lists = std::tuple<Array, Array, Array, Array, Texts, Texts, int64_t>;

// As History's members, with the features as their columns and their values.
using GivenHistory = std::tuple<nb::any, std::vector<float>, nb::any, std::vector<int64_t>, nb::any, nb::any>;

IdType TypeOf(const Model& model, bool users) { return users ? model.info().user_id_type : model.info().item_id_type; }

nb::any ToId(std::string_view id, IdType type) {
  const nb::str text = ToStr(id);
  return type == IdType::kInteger ? nb::borrow<nb::any>(nb::int_(text)) : nb::borrow<nb::any>(text);
}

nb::typed<nb::list, nb::any> Ids(const Model& model, bool users) {
  nb::list ids;
  for (int64_t row = 0; row < (users ? model.info().users : model.info().items); ++row) {
    ids.append(ToId(users ? model.UserId(row) : model.ItemId(row), TypeOf(model, users)));
  }
  return ids;
}

Texts ItemColumn(const Model& model, nb::handle name) {
  const std::string column = ToText(name);
  Texts cells;
  for (int64_t row = 0; row < model.info().items; ++row) cells.append(ToStr(model.Attribute(row, column)));
  return cells;
}

std::optional<Array> ColdItems(const Model& model) {
  if (!model.info().settings.features.of_items) return std::nullopt;
  std::vector<int8_t> is_cold(model.info().items);
  for (int64_t row = 0; row < model.info().items; ++row) is_cold[row] = model.IsCold(row) ? 1 : 0;
  return ToArray(is_cold);
}

std::vector<Entry> ToEntries(const Model& model, const std::vector<Scored>& all, bool users = false) {
  std::vector<Entry> entries;
  entries.reserve(all.size());
  for (const Scored& one : all) {
    const bool is_known = one.row != models::kUnknownRow;
    entries.emplace_back(ToId(one.id, is_known ? TypeOf(model, users) : IdType::kText), one.score,
                         ToStr(users || !is_known ? "" : model.Title(one.row)));
  }
  return entries;
}

History ToHistory(const GivenHistory& given) {
  const auto& [items, values, types, times, columns, cells] = given;
  History history = {ToTexts(items), values, ToTexts(types), times};
  const std::vector<std::string> texts = ToTexts(cells);
  for (const std::string& column : ToTexts(columns))
    history.features.push_back({column, texts.at(history.features.size())});
  return history;
}

// `items` are Scored or SeenItem.
Shown ShownCells(const Model& model, std::span<const std::string> names, const auto& items) {
  Shown shown;
  for (const std::string& column : models::ShownColumns(model, names)) {
    Texts cells;
    for (const auto& item : items) cells.append(ToStr(item.row >= 0 ? model.Attribute(item.row, column) : ""));
    shown.emplace_back(ToStr(column), std::move(cells));
  }
  return shown;
}

template <typename Work>
List OneList(const Model& model, Job job, const nb::dict& given, const Work& work, bool of_users = false) {
  const jobs::Options options = ToOptions(job, given);
  if (of_users && !options.show.empty()) throw jobs::UsageError("--show gives attributes of items, and not of users");
  const Ranking ranking =
      WithoutGil([&] { return work(jobs::AsAsked(model, options), options.list); }, Interruptible(options.threads));
  ColdMarks cold;
  if (model.info().settings.features.of_items && !of_users) {
    cold.emplace();
    for (const Scored& item : ranking.items) cold->push_back(item.row >= 0 && model.IsCold(item.row));
  }
  return {ToEntries(model, ranking.items, of_users),      Name(ranking.source), ToStrs(ranking.unknown), cold,
          ShownCells(model, options.show, ranking.items), options.list.offset};
}

template <typename Work>
Lists ManyLists(const Model& model, Job job, const nb::dict& given, const OrNone& progress, const Work& work) {
  std::vector<std::string> shown;
  int64_t offset = 0;
  const Rankings all = RunJob(job, given, progress, [&](const jobs::Options& options) {
    shown = models::ShownColumns(model, options.show);
    offset = options.list.offset;
    return work(jobs::AsAsked(model, options), options.list);
  });
  std::vector<int8_t> sources(all.sources.size());
  std::ranges::transform(all.sources, sources.begin(), [](Source source) { return static_cast<int8_t>(source); });
  return {ToArray(all.offsets),
          ToArray(all.rows),
          ToArray(all.scores),
          ToArray(sources),
          ToStrs(all.unknown),
          ToStrs(shown),
          offset};
}

List Recommend(const Model& model, nb::handle user, const nb::dict& given) {
  return OneList(model, Job::kRecommend, given,
                 [&, id = ToText(user)](const Model& asked, auto& list) { return asked.Recommend(id, list); });
}

List RecommendForHistory(const Model& model, const GivenHistory& events, const nb::dict& given) {
  return OneList(model, Job::kRecommend, given, [&, history = ToHistory(events)](const Model& asked, auto& list) {
    return asked.RecommendForHistory(history, list);
  });
}

List Similar(const Model& model, nb::handle query, bool users, const nb::dict& given) {
  const auto find = [&, id = ToText(query)](const Model& asked, auto& list) {
    return users ? asked.SimilarUsers(id, list) : asked.Similar(id, list);
  };
  return OneList(model, Job::kSimilar, given, find, users);
}

List Together(const Model& model, nb::handle items, const nb::dict& given) {
  return OneList(model, Job::kTogether, given,
                 [ids = ToTexts(items)](const Model& asked, auto& list) { return asked.Together(ids, list); });
}

List Audience(const Model& model, nb::handle item, const nb::dict& given) {
  const auto find = [id = ToText(item)](const Model& asked, auto& list) { return asked.Audience(id, list); };
  return OneList(model, Job::kAudience, given, find, /*of_users=*/true);
}

List Rank(const Model& model, nb::handle user, nb::handle items, const nb::dict& given) {
  return OneList(model, Job::kRank, given,
                 [id = ToText(user), ids = ToTexts(items)](const Model& asked, auto&) { return asked.Rank(id, ids); });
}

List RankForHistory(const Model& model, const GivenHistory& events, nb::handle items, const nb::dict& given) {
  return OneList(model, Job::kRank, given,
                 [history = ToHistory(events), ids = ToTexts(items)](const Model& asked, auto&) {
                   return asked.RankForHistory(history, ids);
                 });
}

// The id, the strength, the time and the title.
using PastEntry = std::tuple<nb::any, std::optional<float>, std::optional<int64_t>, nb::str>;

std::tuple<std::vector<PastEntry>, Shown> UserHistory(const Model& model, nb::handle user, const nb::dict& given) {
  const std::vector<SeenItem> items = model.UserHistory(ToText(user));
  std::vector<PastEntry> entries;
  entries.reserve(items.size());
  for (const SeenItem& item : items) {
    entries.emplace_back(ToId(item.id, TypeOf(model, false)), item.strength, item.time, ToStr(model.Title(item.row)));
  }
  return {std::move(entries), ShownCells(model, ToOptions(Job::kHistory, given).show, items)};
}

Lists RecommendBatch(const Model& model, nb::handle users, const nb::dict& given, const OrNone& progress) {
  return ManyLists(model, Job::kRecommend, given, progress, [&, ids = ToTexts(users)](const Model& asked, auto& list) {
    return asked.RecommendBatch(ids, list);
  });
}

Lists RecommendAll(const Model& model, const nb::dict& given, const OrNone& progress) {
  return ManyLists(model, Job::kRecommend, given, progress,
                   [&](const Model& asked, auto& list) { return asked.RecommendAll(list); });
}

Lists SimilarAll(const Model& model, const nb::dict& given, const OrNone& progress) {
  return ManyLists(model, Job::kSimilar, given, progress,
                   [&](const Model& asked, auto& list) { return asked.SimilarAll(list); });
}

Array Predict(const Model& model, nb::handle users, nb::handle items) {
  return ToArray(
      WithoutGil([&, left = ToTexts(users), right = ToTexts(items)] { return model.PredictBatch(left, right); }));
}

std::tuple<Array, Texts> PredictPairs(const Model& model, nb::handle source, const nb::dict& given) {
  const jobs::Options options = ToOptions(Job::kPredict, given);
  const IdPairs pairs = ReadPairsFrom(source, options.read, model.info().read_options);
  const auto predict = [&] { return jobs::AsAsked(model, options).PredictBatch(pairs.users, pairs.items); };
  return {ToArray(WithoutGil(predict, Interruptible(options.threads))), ToStrs(pairs.notes)};
}

// The score, the base, the contributions, the unknown names and the reasons.
using Reasons = std::tuple<float, float, std::vector<Entry>, Texts, Texts>;

template <typename Work>
Reasons Explained(const Model& model, const Work& work) {
  const Explanation why = WithoutGil(work);
  return {why.score, why.base, ToEntries(model, why.contributions), ToStrs(why.unknown), ToStrs(why.reasons)};
}

Reasons Explain(const Model& model, nb::handle user, nb::handle item) {
  return Explained(model, [&, who = ToText(user), what = ToText(item)] { return model.Explain(who, what); });
}

Reasons ExplainForHistory(const Model& model, const GivenHistory& events, nb::handle item) {
  return Explained(
      model, [&, history = ToHistory(events), what = ToText(item)] { return model.ExplainForHistory(history, what); });
}

Array Factors(const Model& model, bool users) {
  return ToArray(users ? model.user_factors() : model.item_factors(), nb::find(model));
}

std::optional<Array> SeenItems(const Model& model, nb::handle user, bool include_hidden) {
  const std::optional<int32_t> row = model.FindUser(ToText(user));
  if (!row) return std::nullopt;
  const std::vector<int32_t> all = include_hidden ? model.AllSeenItems(*row) : std::vector<int32_t>();
  const std::span<const int32_t> items = include_hidden ? std::span(all) : model.SeenItems(*row);
  return ToArray(Tensor::Of({std::ssize(items)}, items));
}

nb::bytes ToBytes(const Model& model) {
  const std::string bytes = WithoutGil([&] { return model.ToBytes(); });
  return nb::bytes(bytes.data(), bytes.size());
}

Texts Export(const Model& model, const nb::bytes& folder) {
  Texts files;
  for (const auto& file : WithoutGil([&, path = ToText(folder)] { return model.Export(path); })) {
    files.append(ToStr(file.native()));
  }
  return files;
}

// A step keeps the GIL and a list works on a copy, so Python's threads may share a session.
void BindSession(nb::module_& module) {
  const auto recommend = [](const Session& session, const nb::dict& given) {
    return OneList(session.model(), Job::kRecommend, given,
                   [copy = session](const Model&, auto& list) { return copy.Recommend(list); });
  };
  nb::class_<Session>(module, "Session")
      .def(nb::init<const Model&>())
      .def_static("of_user", [](const Model& model, nb::handle user) { return Session::OfUser(model, ToText(user)); })
      .def_static("from_bytes",
                  [](const Model& model, const nb::bytes& bytes) {
                    return Session::FromBytes(model, {bytes.c_str(), bytes.size()});
                  })
      .def("to_bytes",
           [](const Session& session) {
             const std::string bytes = session.ToBytes();
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("copy", [](const Session& session) { return session; })
      .def("advance",
           [](Session& session, const nb::bytes& item, const nb::bytes& type, std::optional<int64_t> time,
              std::optional<float> value) {
             return session.Advance({item.c_str(), item.size()},
                                    {.type = {type.c_str(), type.size()}, .time = time, .value = value});
           })
      .def("reset", &Session::Reset)
      .def("vector",
           [](Session& session) {
             const std::span<const float> vector = session.Vector();
             return ToArray(Tensor::Of({std::ssize(vector)}, vector));
           })
      .def("recommend", recommend);
}

}  // namespace

void BindModel(nb::module_& module) {
  nb::class_<Model>(module, "Model")
      .def_static("load",
                  [](const nb::bytes& file, bool mapped) {
                    const LoadMode mode = mapped ? LoadMode::kMapped : LoadMode::kCopied;
                    return WithoutGil([&, path = ToText(file)] { return Model::Load(path, mode); });
                  })
      .def_static("from_bytes",
                  [](const nb::bytes& bytes) {
                    return WithoutGil(
                        [view = std::string_view(bytes.c_str(), bytes.size())] { return Model::FromBytes(view); });
                  })
      .def_static("is_model_file", [](const nb::bytes& file) { return Model::IsModelFile(ToText(file)); })
      .def("save", [](const Model& model,
                      const nb::bytes& file) { WithoutGil([&, path = ToText(file)] { model.Save(path); }); })
      .def("to_bytes", ToBytes)
      .def("export", Export)
      .def("export_onnx",
           [](const Model& model, const nb::bytes& file) {
             WithoutGil([&, path = ToText(file)] { ExportOnnx(path, model); });
           })
      .def("export_note", [](const Model& model) { return ToStr(models::KindOf(model.info().settings).export_note); })
      .def("as_asked",
           [](const Model& model, const nb::dict& given) {
             return RunJob(Job::kRecommend, given, std::nullopt, std::bind_front(jobs::AsAsked, model));
           })
      .def("size", [](const Model& model) { return std::tuple(model.info().users, model.info().items); })
      .def("attribute_columns", [](const Model& model) { return ToStrs(model.info().attribute_columns); })
      .def("title_column", [](const Model& model) { return ToStr(model.info().title_column); })
      .def("lacks_type", [](const Model& model, nb::handle type) { return models::LacksType(model, ToText(type)); })
      .def("ids", Ids)
      .def("item_column", ItemColumn)
      .def("cold_items", ColdItems)
      .def("factors", Factors)
      .def("seen_items", SeenItems)
      .def("recommend", Recommend)
      .def("recommend_for_history", RecommendForHistory)
      .def("recommend_batch", RecommendBatch)
      .def("recommend_all", RecommendAll)
      .def("similar", Similar)
      .def("together", Together)
      .def("no_baskets_warning", [](const Model& model) { return ToStr(jobs::NoBasketsWarning(model.info())); })
      .def("audience", Audience)
      .def("rank", Rank)
      .def("rank_for_history", RankForHistory)
      .def("history", UserHistory)
      .def("similar_all", SimilarAll)
      .def("predict", Predict)
      .def("predict_pairs", PredictPairs)
      .def("explain", Explain)
      .def("explain_for_history", ExplainForHistory);
  BindSession(module);
  module.def("source_name", [](int8_t source) { return Name(static_cast<Source>(source)); });
}

}  // namespace walnut::python
