#include "sotto/random/stream.hpp"

#include <Random123/philox.h>

#include <random>
#include <set>

#include "random/kernels.hpp"
#include "random/sampler_digest.hpp"
#include "support/catch.hpp"
#include "support/goodness.hpp"
#include "support/instruction_sets.hpp"

using namespace sotto;

namespace {

using Words = std::array<std::uint32_t, 4>;

Words compute_philox_block(const PhiloxInput& input, std::size_t block = 0) {
  std::array<WordRow, 4> rows;
  kernels().philox(input, rows.data(), 2);
  const WordRow* pair = &rows[block / 8 * 2];
  const std::size_t lane = block % 8 * 2;
  return {pair[0][lane], pair[0][lane + 1], pair[1][lane], pair[1][lane + 1]};
}

}  // namespace

TEST_CASE("Philox gives its authors' known answers") {
  constexpr std::uint32_t kOnes = 0xFFFFFFFF;
  for_each_instruction_set([] {
    CHECK(compute_philox_block({{0, 0, 0, 0}, {0, 0}}) ==
          Words{0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8});
    CHECK(compute_philox_block({{kOnes, kOnes, kOnes, kOnes}, {kOnes, kOnes}}) ==
          Words{0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd});
    CHECK(compute_philox_block(
              {{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, {0xa4093822, 0x299f31d0}}) ==
          Words{0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1});
  });
}

TEST_CASE("every block of Philox is Random123's") {
  std::mt19937 engine(1);
  const auto word = [&] { return static_cast<std::uint32_t>(engine()); };
  for (std::uint32_t trial = 0; trial < 200; ++trial) {
    const PhiloxInput input{{word(), word(), word(), word()}, {word(), word()}};
    const auto [c0, c1, c2, c3] = input.counter;
    const auto expected =
        r123::Philox4x32()({{c0, c1 + trial % 16, c2, c3}}, {{input.key[0], input.key[1]}});
    CHECK(compute_philox_block(input, trial % 16) ==
          Words{expected[0], expected[1], expected[2], expected[3]});
  }
}

TEST_CASE("all instruction sets give the same bits") {
  std::set<std::string> names;
  std::set<std::uint64_t> digests;
  for_each_instruction_set([&] {
    names.insert(get_instruction_set());
    digests.insert(compute_sampler_digest(1));
  });
  CHECK(names.size() > 1);
  CHECK(digests.size() == 1);
  CHECK_FALSE(digests.contains(compute_sampler_digest(2)));
}

TEST_CASE("the first draws of neighbouring streams are distinct and unbiased") {
  std::vector<double> first_draws;
  for (const std::uint64_t key : {1, 2}) {
    for (const Purpose purpose :
         {Purpose::signal, Purpose::shared, Purpose::data, Purpose::noise}) {
      for (std::uint32_t repetition_tile = 0; repetition_tile < 64; ++repetition_tile) {
        for (std::uint64_t machine_tile = 0; machine_tile < 64; ++machine_tile) {
          Stream stream({key, repetition_tile, machine_tile % 32 + (machine_tile / 32 << 32U)},
                        purpose);
          first_draws.push_back(Draws(stream).uniform());
        }
      }
    }
  }
  CHECK(std::set(first_draws.begin(), first_draws.end()).size() == first_draws.size());
  CHECK(compute_kolmogorov_score(first_draws, [](double u) { return u; }) < kKolmogorovLimit);
}

TEST_CASE("integers below a large bound are uniform") {
  // Taking a word modulo this bound would make the first third twice as likely.
  constexpr std::uint32_t kBound = 3U << 30U;
  Stream stream({3}, Purpose::data);
  Draws draws(stream);
  double small_count = 0;
  double multiple_count = 0;
  for (int i = 0; i < 100000; ++i) {
    const std::uint32_t drawn = draws.below(kBound);
    small_count += drawn < kBound / 3 ? 1 : 0;
    multiple_count += drawn % 3 == 0 ? 1 : 0;
  }
  CHECK(compute_count_z_score(small_count, 100000, 1.0 / 3) < 4);
  CHECK(compute_count_z_score(multiple_count, 100000, 1.0 / 3) < 4);
}
