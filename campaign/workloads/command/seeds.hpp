#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

// Programs take their seed as a C int or a Fortran integer, so each process of a cell gets a number below
// 2^31, and its seed is a permutation of that number.

namespace troupe {

/// The most processes in one cell. Seeds leave out 0 and 2^31 - 1, which some generators cannot take.
inline constexpr std::uint64_t max_processes = (std::uint64_t{1} << 31) - 2;

/// From 1 to `max_processes`, and different for each `number` below `max_processes`.
constexpr std::uint64_t process_seed(std::uint64_t campaign_seed, std::uint64_t number) {
  constexpr std::uint64_t mask = max_processes + 1;
  constexpr std::uint64_t odd = 0x9e3779b97f4a7c15;
  std::uint64_t seed = number + 1;
  do {  // Each step permutes 31 bits. Repeating it walks past the two values that are left out.
    std::uint64_t key = campaign_seed;
    for (int round = 0; round < 5; ++round) {
      key = ((key ^ (key >> 29)) + odd) * odd;
      seed = ((seed + (key >> 33)) * odd) & mask;
      seed ^= seed >> 15;
    }
  } while (seed == 0 || seed == mask);
  return seed;
}

// An adaptive chunk goes by the first landmark in it. Up to 2^30 every sample is a landmark. Beyond, they
// thin out like floating-point numbers, to 2^25 each time the sample number doubles.

/// The first landmark from `sample` on.
constexpr std::uint64_t next_landmark(std::uint64_t sample) {
  if (sample >> 30 == 0) return sample;
  const std::uint64_t spacing = std::bit_floor(sample) >> 25;
  return (sample + spacing - 1) / spacing * spacing;
}

/// Where an adaptive chunk must end so as to hold a landmark: `wanted_end`, or a little later.
constexpr std::uint64_t adaptive_chunk_end(std::uint64_t first, std::uint64_t wanted_end) {
  return next_landmark(std::max(wanted_end, next_landmark(first) + 1));
}

/// The `{chunk}` of the adaptive chunk that starts at `first`: the count of landmarks before it.
constexpr std::uint64_t adaptive_chunk_number(std::uint64_t first) {
  const std::uint64_t landmark = next_landmark(first);
  if (landmark >> 30 == 0) return landmark;
  const std::uint64_t doublings = std::bit_width(landmark >> 31);
  return (std::uint64_t{1} << 30) + (doublings << 25) + (landmark >> (doublings + 5)) - (1 << 25);
}

}  // namespace troupe
