#include "study/design_records.hpp"

#include <limits>
#include <map>
#include <random>

#include "engine/simulator.hpp"
#include "sotto/core/error.hpp"
#include "sotto/protocols/additions.hpp"
#include "sotto/protocols/encoder.hpp"
#include "sotto/protocols/plain_server.hpp"
#include "support/catch.hpp"

namespace sotto {
namespace {

struct RecordMap {
  std::map<std::string, Answer> records;
  DesignWriter writer;

  std::string save(const Description& design) {
    return writer.save(std::to_string(records.size()), design,
                       [this](const std::string& key, Answer record) {
                         const bool is_new = records.emplace(key, std::move(record)).second;
                         CHECK(is_new);
                       });
  }
  [[nodiscard]] std::string load(const std::string& key) const {
    const auto find_record = [this](const std::string& name) {
      return records.contains(name) ? &records.at(name) : nullptr;
    };
    return load_design(key, find_record).get_json();
  }
};

Description make_random_array(std::mt19937& random, std::size_t size) {
  std::vector<double> numbers(size);
  for (double& number : numbers) number = static_cast<double>(random()) / 7;
  return Description::make_array(numbers);
}

std::string describe_added_protocol(const std::function<Design(const Setting&)>& plan,
                                    Values values) {
  Catalogue catalogue = Catalogue::standard();
  add_protocol(catalogue, {"added", "a user's protocol", {}, plan});
  values.insert({{"protocol", "added"},
                 {"model", "normal-means"},
                 {"machines", 4.0},
                 {"samples", 2.0},
                 {"dimension", 4.0},
                 {"seed", 1.0},
                 {"engine", "auto"}});
  Parameters parameters(values);
  return Simulator(catalogue, parameters, Role::null).describe_design().get_json();
}

class ThreeLevels final : public Mechanism {
 public:
  void encode(Stream& /*noise*/, std::span<DoubleRow> readings) const override {
    set_all(readings, 2.0);
  }
  [[nodiscard]] std::optional<double> largest_message() const override { return 2; }
};

}  // namespace

TEST_CASE("A description is valid JSON for any number or string") {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const std::array numbers{1e5, 5e-324, -kInfinity, std::numeric_limits<double>::quiet_NaN()};
  CHECK(Description::make_array(numbers).get_json() == R"([100000,5e-324,"-Infinity",null])");
  const Description strings = Description::make_object({{"a\"", "\x1b\\\xff"}, {"b", true}});
  CHECK(strings.get_json() == "{\"a\\\"\":\"\\u001b\\\\\\ufffd\",\"b\":true}");
  CHECK_FALSE(Description(R"({"type":"custom"})").has_custom_code());
}

TEST_CASE("Designs of random shapes load as they were saved") {
  std::mt19937 random(1);
  RecordMap store;
  const Description shared = make_random_array(random, 300);
  for (int trial = 0; trial < 200; ++trial) {
    Description design = Description::make_object({});
    for (auto count = random() % 6; count > 0; --count) {
      design.add({{"array", random() % 3 == 0 ? shared : make_random_array(random, random() % 120)},
                  {"name", std::string(random() % 1100, 'x')}});
    }
    const std::string key = store.save(design);
    CHECK(store.save(design) == key);
    CHECK(store.load(key) == design.get_json());
  }
}

TEST_CASE("A missing or corrupt design record is an error") {
  std::mt19937 random(1);
  RecordMap store;
  const std::string key =
      store.save(Description::make_object({{"array", make_random_array(random, 300)}}));
  const std::string array_key = *find_string_field(store.records.at(key), "array");
  Fields& fields = store.records.at(array_key).fields;
  SECTION("missing") {
    store.records.erase(array_key);
  }
  SECTION("truncated") {
    std::get<std::string>(fields[0].second).resize(100);
  }
  SECTION("of an impossible size") {
    fields[1].second = 1e18;
  }
  SECTION("edited") {
    store.records.at(key).fields[0].second = "{}";
  }
  CHECK_THROWS_AS(store.load(key), InputError);
}

TEST_CASE("A user's code is exported as custom, with the constants that it states") {
  const auto plan = [offset = 1.5](const Setting& setting) {
    const Statistic excess{
        plain_statistic([=](const Eigen::VectorXd& totals) { return totals.maxCoeff() - offset; }),
        [=] { return Description::make_custom({{"name", "excess"}, {"offset", offset}}); }};
    return setting.design({View::dealt(4, 1), std::make_shared<ThreeLevels>()}, excess);
  };
  const std::string json = describe_added_protocol(plan, {});
  CHECK(json.contains(R"("mechanism":{"type":"custom","largest_message":2})"));
  CHECK(json.contains(R"("statistics":[{"type":"custom","name":"excess","offset":1.5}])"));
  CHECK(json.contains(R"("has_custom_code":true)"));
}

TEST_CASE("An adaptive test of a user's encoder states each level's window") {
  const auto plan = [](const Setting& setting) {
    const auto encode = [](const Machine& machine, Transcript& transcript) {
      transcript.send_real(0, machine.sample.sum());
    };
    return plain_design(setting, {.encode = encode}, [](auto totals) { return totals[0]; });
  };
  const std::string json = describe_added_protocol(
      plan, {{"model", "white-noise"}, {"levels", 2.0}, {"smoothness", 1.0}, {"alpha", 0.05}});
  CHECK(json.contains(
      R"("previous":null,"window":{"first":0,"width":2},"encoder":{"type":"custom")"));
  CHECK(json.contains(R"("window":{"first":2,"width":2},"encoder":{"type":"custom")"));
  CHECK(json.contains(R"("first":1,"count":1,"statistic":{"type":"custom"})"));
}

}  // namespace sotto
