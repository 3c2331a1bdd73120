// A service on a small model, which tests call without sockets.
#pragma once

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <future>
#include <nlohmann/json.hpp>
#include <thread>

#include "serve/service.h"
#include "support/files.h"
#include "walnut/train.h"

namespace walnut::serve {

using nlohmann::json;

class ServiceTest : public testing::Test {
 protected:
  ServiceTest() {
    std::string rows = "user,item,time\n";
    for (int event = 0; event < 300; ++event) {
      rows +=
          fmt::format("user{},i{},{}\n", event % 30, event % 3 + 3 * (event * event / 7 % 9), 1'600'000'000 + event);
    }
    folder_.Write("log.csv", rows);
    Fit({log_}).Save(options_.model);
    Restart();
  }

  // With linear weights, an event that counts twice changes the scores.
  static Model Fit(const std::vector<std::filesystem::path>& logs, const ReadOptions& read = {},
                   ModelKind kind = ModelKind::kWals) {
    TrainOptions options;
    options.model = kind;
    options.tune = false;
    options.factors = 8;
    options.epochs = 2;
    if (kind == ModelKind::kWals) options.weighting = Weighting::kLinear;
    return Train(ReadLog(logs, read), options);
  }

  ChangedModel Updated(const Model& model) const {
    return model.Update(ReadLog(options_.state, model.later_read_options()));
  }
  Model Saved() const { return Model::Load(options_.model, LoadMode::kCopied); }

  void Restart(bool is_on_loopback = true) {
    service_.reset();
    service_.emplace(options_, is_on_loopback);
  }

  void Reload(const Model& model) {
    model.Save(options_.model);
    const Reloader& models = service_->backend().models;
    const int64_t before = models.counts().reloads + models.counts().refusals;
    service_->OnHangup();
    while (models.counts().reloads + models.counts().refusals == before) std::this_thread::yield();
  }

  std::future<Response> Begin(Request request) {
    const auto promise = std::make_shared<std::promise<Response>>();
    service_->Handle(std::move(request), [promise](Response response) { promise->set_value(std::move(response)); });
    return promise->get_future();
  }

  json Ask(const std::string& method, const std::string& target, const std::string& body = "") {
    const Response response = Begin({.method = method, .target = target, .body = body}).get();
    EXPECT_EQ(response.status, 200) << response.body;
    return json::parse(response.body);
  }

  json Post(const std::string& events) { return Ask("POST", "/v1/events", events); }
  json ListOf(const std::string& user) { return Ask("GET", "/v1/recommend?user=" + user); }
  json Live() { return Ask("GET", "/v1/model")["live"]; }

  void ExpectList(const std::string& user, const Ranking& wanted, std::string_view source) {
    const json list = ListOf(user);
    EXPECT_EQ(list["source"], source);
    ASSERT_EQ(list["items"].size(), wanted.items.size());
    for (size_t i = 0; i < wanted.items.size(); ++i) {
      EXPECT_EQ(list["items"][i]["item"], wanted.items[i].id);
      EXPECT_NEAR(list["items"][i]["score"].get<double>(), wanted.items[i].score, 1e-4);
    }
  }

  const test::TempFolder folder_;
  const std::filesystem::path log_ = folder_ / "log.csv";
  ServeOptions options_ = {.model = folder_ / "model.walnut", .state = folder_ / "state"};
  std::optional<Service> service_;
};

}  // namespace walnut::serve
