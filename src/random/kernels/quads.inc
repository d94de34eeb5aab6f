// Table access at a separate offset in each lane. Four adjacent entries are one short vector, and
// transposing 4 by 4 blocks of them is several times as fast as gathering each entry.

#if HWY_TARGET == HWY_SCALAR
HWY_INLINE std::array<Floats, 4> load_columns(const float* table, const std::uint32_t* picks) {
  const float* row = table + *picks;
  return {all(row[0]), all(row[1]), all(row[2]), all(row[3])};
}

template <bool kAdds>
HWY_INLINE void write_columns(const std::array<Floats, 4>& columns, float* table,
                              const std::uint32_t* picks) {
  float* row = table + *picks;
  for (std::size_t j = 0; j < 4; ++j)
    row[j] = kAdds ? row[j] + hn::GetLane(columns[j]) : hn::GetLane(columns[j]);
}
#else
/// Transposes each block of four floats of the four vectors; shuffles across blocks are slow.
template <class Vector>
HWY_INLINE std::array<Vector, 4> transposed(Vector a, Vector b, Vector c, Vector d) {
  const hn::DFromV<Vector> tag;
  const Vector low_ac = hn::InterleaveLower(tag, a, c);
  const Vector low_bd = hn::InterleaveLower(tag, b, d);
  const Vector high_ac = hn::InterleaveUpper(tag, a, c);
  const Vector high_bd = hn::InterleaveUpper(tag, b, d);
  return {hn::InterleaveLower(tag, low_ac, low_bd), hn::InterleaveUpper(tag, low_ac, low_bd),
          hn::InterleaveLower(tag, high_ac, high_bd), hn::InterleaveUpper(tag, high_ac, high_bd)};
}

/// Four entries of the row of one lane and, in wider vectors, of every fourth lane after it.
template <class Tag>
HWY_INLINE hn::Vec<Tag> load_quads(Tag tag, const float* table, const std::uint32_t* picks) {
  if constexpr (hn::MaxLanes(Tag()) <= 4) {
    return hn::LoadU(tag, table + *picks);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_quads(half, table, picks + hn::MaxLanes(half)),
                       load_quads(half, table, picks));
  }
}

/// Sets, or adds to, the entries that load_quads() reads.
template <bool kAdds, class Vector>
HWY_INLINE void write_quads(Vector quads, float* table, const std::uint32_t* picks) {
  const hn::DFromV<Vector> tag;
  if constexpr (hn::MaxLanes(tag) <= 4) {
    hn::StoreU(kAdds ? hn::LoadU(tag, table + *picks) + quads : quads, tag, table + *picks);
  } else {
    const hn::Half<decltype(tag)> half;
    write_quads<kAdds>(hn::LowerHalf(half, quads), table, picks);
    write_quads<kAdds>(hn::UpperHalf(half, quads), table, picks + hn::MaxLanes(half));
  }
}

/// Vector j has entry j of each lane's four.
HWY_INLINE std::array<Floats, 4> load_columns(const float* table, const std::uint32_t* picks) {
  return transposed(load_quads(kFloats, table, picks), load_quads(kFloats, table, picks + 1),
                    load_quads(kFloats, table, picks + 2), load_quads(kFloats, table, picks + 3));
}

/// Sets, or adds to, the entries that load_columns() reads.
template <bool kAdds>
HWY_INLINE void write_columns(const std::array<Floats, 4>& columns, float* table,
                              const std::uint32_t* picks) {
  const std::array quads = transposed(columns[0], columns[1], columns[2], columns[3]);
#pragma GCC unroll 4
  for (std::size_t r = 0; r < 4; ++r) write_quads<kAdds>(quads[r], table, picks + r);
}
#endif
