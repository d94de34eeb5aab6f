#include "sotto/protocols/encoder.hpp"

#include <bit>
#include <cmath>
#include <format>
#include <stdexcept>
#include <utility>

namespace sotto {

std::uint64_t Transcript::convert_to_symbol(double symbol) {
  if (symbol >= 0 && symbol < 0x1p64 && symbol == std::floor(symbol)) {
    return static_cast<std::uint64_t>(symbol);
  }
  throw std::logic_error(
      std::format("an encoder sent the symbol {}, which is not a whole number from 0 to 2^64 - 1",
                  format_number(symbol)));
}

void Transcript::add_message(std::size_t total, double message, double bits) {
  if (bits > remaining_bits_) {
    throw std::logic_error(
        std::format("an encoder sent more bits than it declared: the message needs {}, but "
                    "spent.bits leaves {}",
                    bits == kUnlimited ? "unlimited bits" : format_number(bits),
                    format_number(remaining_bits_)));
  }
  if (total >= totals_.size()) {
    throw std::logic_error(std::format(
        "an encoder sent to total {}, but declared {}, numbered from 0", total, totals_.size()));
  }
  if (bits != kUnlimited) remaining_bits_ -= bits;
  totals_[total][lane_] += message;
}

void Transcript::send(std::size_t total, std::uint64_t symbol, unsigned bits) {
  if (std::cmp_greater(std::bit_width(symbol), bits)) {
    throw std::logic_error(std::format("an encoder sent {} in {} bits", symbol, bits));
  }
  add_message(total, static_cast<double>(symbol), bits);
}

void Transcript::send_real(std::size_t total, double number) {
  if (!std::isfinite(number)) {
    throw std::logic_error(std::format("an encoder sent {}, which is not a finite number", number));
  }
  add_message(total, number, kUnlimited);
}

Transcript Transcript::split_totals(std::size_t count, double bits) {
  if (count > totals_.size() || bits > remaining_bits_) {
    throw std::logic_error(
        std::format("Transcript::split_totals got count = {} and bits = {:g}, but only {} totals "
                    "and {:g} bits remain",
                    count, bits, totals_.size(), remaining_bits_));
  }
  if (bits != kUnlimited) remaining_bits_ -= bits;
  return {std::exchange(totals_, totals_.subspan(count)).first(count), lane_, bits};
}

Design plain_design(const Setting& setting, Encoder encoder, Statistic statistic, Budget budget) {
  if (encoder.totals == 0 || !encoder.encode) {
    throw std::logic_error("an encoder needs its function `encode`, and at least one total");
  }
  Group group{setting.machines(), setting.samples(), budget};
  group.encoder = std::make_shared<const Encoder>(std::move(encoder));
  return {{std::move(group)}, {std::move(statistic)}};
}

}  // namespace sotto
