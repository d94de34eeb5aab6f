#include "audit/study_audit.hpp"

#include "study/question.hpp"
#include "support/catch.hpp"
#include "support/leaky_protocols.hpp"

using namespace sotto;

namespace {

AuditedEncoder run_audit(const std::string& protocol, std::int64_t draws = 20000,
                         const std::string& model = "normal-means") {
  static const Catalogue catalogue = leaky::catalogue();
  const Study study =
      Study::read({}, {"protocol=" + protocol, "model=" + model, "m=10", "n=20", "d=6"},
                  list_study_keys(catalogue));
  std::vector<AuditedEncoder> results;
  audit_study(study, catalogue, draws,
              [&](const AuditedEncoder& result) { results.push_back(result); });
  REQUIRE(results.size() == 1);
  return results.front();
}

}  // namespace

TEST_CASE("the audit catches encoders that spend more than they claim") {
  const std::string protocol = GENERATE(
      "half-laplace", "unclipped", "unsplit", "plain-half", "plain-unclipped", "plain-shared-noise",
      "plain-clipped-before-rotation", "plain-noiseless-count", "plain-telling-scale");
  CAPTURE(protocol);
  const AuditedEncoder encoder = run_audit(protocol);
  CHECK(encoder.verdict == Verdict::refuted);
  CHECK(encoder.leak.lower_bound(kAuditErrorProbability) > 1.5);
}

TEST_CASE("the audit catches half the Gaussian noise, and not the right amount") {
  CHECK(run_audit("half-gaussian", 200000).verdict == Verdict::refuted);
  CHECK(run_audit("right-gaussian", 200000).verdict == Verdict::not_refuted);
}

TEST_CASE("the audit catches a report that leaks more than its declared probabilities") {
  const AuditedEncoder encoder = run_audit("careless-rappor", 20000, "discrete");
  CHECK(encoder.verdict == Verdict::refuted);
  CHECK(encoder.leak.lower_bound(kAuditErrorProbability) > 1.8);
}

TEST_CASE("the audit comes near a true claim and stays below it") {
  const std::string protocol = GENERATE("plain-right", "right-vote");
  const AuditedEncoder encoder = run_audit(protocol);
  CHECK(encoder.verdict == Verdict::not_refuted);
  CHECK(encoder.leak.lower_bound(kAuditErrorProbability) > 0.85);
}

TEST_CASE("a finite channel's epsilon is exact") {
  const auto is_exactly = [](const AuditedEncoder& encoder, double epsilon) {
    return std::abs(encoder.leak.exact.value_or(-1) - epsilon) < 1e-9;
  };
  CHECK(is_exactly(run_audit("right-vote"), 1));
  CHECK(is_exactly(run_audit("counted-votes"), 1.2));
  CHECK_FALSE(run_audit("half-laplace").leak.exact);

  // Too small an excess for any sampling to see.
  const AuditedEncoder excessive = run_audit("eager-vote");
  CHECK(is_exactly(excessive, 1.001));
  CHECK(excessive.verdict == Verdict::refuted);

  // Three unflipped votes have a privacy loss of 1.2, and no other transcript's is above 0.4.
  const double all_kept_probability = std::pow(1 + std::exp(-0.4), -3);
  CHECK(is_exactly(run_audit("three-votes"), 1.2 + std::log1p(-0.1 / all_kept_probability)));
}

TEST_CASE("the bound is wrong no more often than its error probability") {
  // Choosing the region on the counted draws would make most of these wrong.
  constexpr int kSeedCount = 200;
  constexpr double kErrorProbability = 0.2;
  Group group{.channels = {{View::dealt(1, 1).clipped(1), laplace_noise(0.5)}}};
  int error_count = 0;
  int error_count_without_margin = 0;
  for (std::uint64_t seed = 0; seed < kSeedCount; ++seed) {
    const AuditResult result = audit_encoder(group, 1, 0, {.seed = seed, .work = 0, .draws = 2000});
    error_count += result.lower_bound(kErrorProbability) > 1 ? 1 : 0;
    error_count_without_margin += result.lower_bound(1) > 1 ? 1 : 0;
  }
  CHECK(error_count < kErrorProbability * kSeedCount / 2);
  CHECK(error_count_without_margin > kErrorProbability * kSeedCount);
}
