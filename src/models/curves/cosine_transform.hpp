#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "models/curves/fourier.hpp"

namespace sotto::curves {

/// Returns log2 of the cell count of a table for `band`: at least 4 cells per half period.
///
/// The spline for the frequency k is that cosine exactly, plus aliases at the frequencies 2 * cells
/// * j +- k, with relative amplitudes of at most (1/7)^4. If `signal` has such a frequency the cell
/// count is doubled, which leaves (1/15)^4. A fixed design may alias the errors onto k itself, so
/// with `has_fixed_design` the cell count is quadrupled, up to 2^22.
int choose_table_levels(Band band, Band signal, bool has_fixed_design);

/// Returns the gain of a spline on `cell_count` cells whose entries are the values of the cosine of
/// `frequency`.
double compute_spline_damping(std::size_t frequency, std::size_t cell_count);

/// Converts between the amplitudes of the cosines in a band and the entries of their spline, in
/// each lane. It is a discrete cosine transform computed by a Fourier transform of half the size
/// (Makhoul, "A fast cosine transform in one and two dimensions"), with the spline's damping
/// divided out.
class CosineTransform {
 public:
  CosineTransform(Band band, int levels);

  [[nodiscard]] std::size_t get_cell_count() const { return 2 * half_size_; }
  /// Transforms `amplitudes`, and stores the entry of cell j in `rows[get_output_row(j)]`.
  void compute_cell_entries(std::span<const FloatRow> amplitudes, std::span<FloatRow> rows) const;
  [[nodiscard]] std::uint32_t get_output_row(std::size_t cell) const;

  /// The transposed transform, for a band that starts at 0: adds to `sums` the sums of y phi_k(t)
  /// that were spread over the cells. Cell j is in `rows[get_input_row(j)]`; `rows` is overwritten.
  void add_from_cells(std::span<FloatRow> rows, std::span<DoubleRow> sums) const;
  [[nodiscard]] std::uint32_t get_input_row(std::size_t cell) const;

 private:
  [[nodiscard]] std::size_t get_mirror_frequency(std::size_t frequency) const {
    return frequency == 0 ? 0 : half_size_ - frequency;
  }

  Band band_;
  std::size_t half_size_;
  Fourier fourier_;
  /// For each cosine, the combination of its frequency and the mirror frequency.
  std::vector<Mixture> mixtures_;
};

}  // namespace sotto::curves
