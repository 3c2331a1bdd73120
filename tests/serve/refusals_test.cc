// Wrong requests, and who may call from where.
#include <gmock/gmock.h>

#include "serve/service_fixture.h"
#include "support/errors.h"

namespace walnut::serve {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using Strings = std::vector<std::string>;

TEST_F(ServiceTest, AWrongRequestIsToldWhatIsWrongAndChangesNothing) {
  const std::vector<std::tuple<std::string, std::string, int, std::string>> cases = {
      {"/v2", "", 404, "/openapi.json"},
      {"/v1/events", "", 405, "POST"},
      {"/v1/recommend", "", 400, "user is missing"},
      {"/v1/recommend?user=a&user=b", "", 400, "twice"},
      {"/v1/recommend?user=a&n=1001", "", 400, "1 to 1000"},
      {"/v1/recommend?user=a&n=", "", 400, "1 to 1000"},
      {"/v1/recommend?user=a&count=3", "", 400, "include_seen"},
      {"/v1/recommend?user=%4", "", 400, "%25"},
      {"/v1/recommend?user=" + std::string(1025, 'x'), "", 400, "1024"},
      {"/v1/recommend?user=a&where=colour=red", "", 404, "colour"},
      {"/v1/similar?item=%FF", "", 404, "no item"},
      {"/v1/recommend", "[]", 400, "object"},
      {"/v1/recommend", "{", 400, "JSON"},
      {"/v1/recommend?n=3", "{}", 400, "URL"},
      {"/v1/recommend", std::string(9999, '[') + std::string(9999, ']'), 400, "levels"},
      {"/v1/recommend", json({{"history", Strings(10'001, "i1")}}).dump(), 400, "at most 10000"},
      {"/v1/recommend", R"({"user": 9007199254740993})", 400, "id"},
      {"/v1/events", R"({"events": [{"user": "a", "item": "i1"}, {"user": "a"}]})", 400, "events[1], item is missing"},
      {"/v1/events", R"({"user": "a", "item": "i1", "value": 1e30})", 400, "value"},
      {"/v1/events", R"({"user": "a", "item": "i1", "time": 1700000000000})", 400, "seconds"},
  };
  for (const auto& [target, body, status, phrase] : cases) {
    const Response response = Begin({.method = body.empty() ? "GET" : "POST", .target = target, .body = body}).get();
    EXPECT_EQ(response.status, status) << target;
    EXPECT_THAT(json::parse(response.body)["error"]["message"].get<std::string>(), HasSubstr(phrase));
  }
  EXPECT_EQ(Live()["events"], 0);
  EXPECT_THAT(
      Begin({"GET", "/metrics"}).get().body,
      testing::AllOf(HasSubstr("walnut_requests_total{method=\"POST\",route=\"/v1/events\",status=\"400\"} 3\n"),
                     HasSubstr("_bucket{method=\"POST\",route=\"/v1/events\",le=\"+Inf\"} 3\n")));
  Reload(Fit({log_}, {}, ModelKind::kPopular));
  EXPECT_EQ(Begin({"GET", "/v1/similar?item=i1"}).get().status, 409);
}

TEST_F(ServiceTest, OtherSitesAreRefused) {
  options_.access.hosts = {"recs.example"};
  Restart();
  const std::vector<std::tuple<std::string, std::optional<std::string>, int>> cases = {
      {"127.0.0.1:80", {}, 200},
      {"[::1]:80", {}, 200},
      {"LocalHost:80", "http://localhost:80", 200},
      {"recs.example:443", {}, 200},
      {"localhost", "https://recs.example", 200},
      {"shop.example", {}, 403},
      {"127.0.0.1.shop.example", {}, 403},
      {"localhost:80@shop.example", {}, 403},
      {"localhost:80", "http://localhost:81", 403},
      {"localhost", "null", 403},
      {"", "http://", 403}};
  for (const auto& [host, origin, status] : cases)
    EXPECT_EQ(Begin({"GET", "/", host, origin}).get().status, status) << host;
}

TEST_F(ServiceTest, MonitorsAloneMayCallByAnyAddress) {
  options_.access = {.no_auth = true, .hosts = {"recs.example"}};
  Restart(false);
  for (const char* host : {"192.0.2.7:8080", "192.0.2.7", "[2001:db8::7]:8080"}) {
    EXPECT_EQ(Begin({"GET", "/healthz", host}).get().status, 200) << host;
    EXPECT_EQ(Begin({"GET", "/metrics", host}).get().status, 200) << host;
    EXPECT_EQ(Begin({"GET", "/v1/model", host}).get().status, 403) << host;
  }
  for (const char* host : {"shop.example", "192.0.2.7.shop.example", "[2001:db8::7"}) {
    EXPECT_EQ(Begin({"GET", "/healthz", host}).get().status, 403) << host;
  }
}

TEST_F(ServiceTest, AnAllowedOriginGetsPreflightsAndReadableAnswersButStillNeedsItsToken) {
  const std::string shop = "https://shop.example";
  const std::string allowed = "Access-Control-Allow-Origin: " + shop + "\r\n";
  options_.access = {.read_token = "read", .origins = {"http://localhost:3000", "HTTPS://Shop.example:443/"}};
  Restart();
  Request preflight = {.method = "OPTIONS", .target = "/v1/recommend", .origin = shop, .has_requested_method = true};
  const Response permit = Begin(preflight).get();
  EXPECT_EQ(permit.status, 204);
  EXPECT_THAT(permit.headers, AllOf(HasSubstr(allowed), HasSubstr("Allow-Methods: GET, HEAD, POST\r\n"),
                                    HasSubstr("Allow-Headers: Authorization, Content-Type")));
  for (const auto& [token, status] : {std::pair("Bearer read", 200), {"", 401}}) {
    const Response response = Begin({"GET", "/v1/recommend?user=user0", "localhost", shop, token}).get();
    EXPECT_EQ(response.status, status);
    EXPECT_THAT(response.headers, AllOf(HasSubstr(allowed), HasSubstr("Vary: Origin\r\n")));
  }
  EXPECT_THAT(service_->Refuse(preflight, 413, "too large").headers, HasSubstr(allowed));
  EXPECT_EQ(Begin({"GET", "/healthz"}).get().headers, "Vary: Origin\r\n");
  EXPECT_EQ(Begin({"GET", "/healthz", "other.example", shop}).get().status, 403);
  for (const char* other : {"http://shop.example", "https://shop.example:8443", "https://shop.example.org", "null"}) {
    preflight.origin = other;
    const Response response = Begin(preflight).get();
    EXPECT_EQ(response.status, 403) << other;
    EXPECT_EQ(response.headers, "Vary: Origin\r\n");
  }
}

TEST_F(ServiceTest, AllowedOriginsMustBeOriginsAndTheWildcardNeedsTokensOrAWaiver) {
  for (const char* wrong : {"", "null", "shop.example", "https://", "https://shop.example/cart", "https://*.example",
                            "https://shop.example:x", "https://a\r\nb", "*"}) {
    options_.access.origins = {wrong};
    EXPECT_TRUE(test::Fails([&] { Restart(); }, ErrorCode::kInvalidArgument, {"--allow-origin"})) << wrong;
  }
  options_.access.no_auth = true;
  Restart();
  EXPECT_THAT(Begin({"GET", "/healthz", "", "https://any.example"}).get().headers, HasSubstr("Allow-Origin: *\r\n"));
}

TEST_F(ServiceTest, APublicAddressNeedsTokensOrAWaiver) {
  EXPECT_TRUE(test::Fails([&] { Restart(false); }, ErrorCode::kInvalidArgument, {"--no-auth"}));
  options_.access = {.no_auth = true};
  Restart(false);
  EXPECT_EQ(Begin({"GET", "/v1/model", "recs.example"}).get().status, 200);
  options_.access = {.read_token = "read", .write_token = "write"};
  Restart(false);
  const std::vector<std::tuple<std::string, int, int>> cases = {
      {"", 401, 401},           {"Bearer ", 401, 401},     {"Bearer rea", 401, 401},  {"Bearer readread", 401, 401},
      {"Basic read", 401, 401}, {"Bearer read", 200, 403}, {"bearer write", 200, 200}};
  for (const auto& [header, reading, writing] : cases) {
    EXPECT_EQ(Begin({.method = "GET", .target = "/metrics", .authorization = header}).get().status, reading) << header;
    EXPECT_EQ(Begin({.method = "DELETE", .target = "/v1/users/x", .authorization = header}).get().status, writing);
  }
  Ask("GET", "/healthz");
}

}  // namespace
}  // namespace walnut::serve
