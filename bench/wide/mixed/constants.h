// What the kernels of this folder agree on in all four languages.
#ifndef WIDE_MIXED_CONSTANTS
#define WIDE_MIXED_CONSTANTS

// Simulation and finance.
#define LATTICE_STEP 0.5f
#define FLOW_TIME 0.5f
#define U_SPREAD 0.16f
#define V_SPREAD 0.08f
#define FEED 0.035f
#define DRAIN 0.1f
#define DAMPING 0.99f
#define SAG 0.01f
#define STIFFNESS 0.2f
#define REST_LENGTH(dx, dy) ((dx) != 0 && (dy) != 0 ? 1.4142136f : 1.0f)
#define HALF_KICK 0.25f
#define ORBIT_STEP 0.004f
#define LORENZ_RATES(x, y, z) 10 * ((y) - (x)), (x) * (28 - (z)) - (y), (x) * (y) - 8.0f / 3 * (z)
#define SLAB_DEPTH 4
#define ALBEDO 0.95f
#define FREEDOMS 6
#define TENORS 40
#define ACCRUAL 0.25f
#define ROOT_ACCRUAL 0.5f
#define SWAP_RATE 0.045f

struct Fields {
  float ex, ey, bz;
};

// Machine learning, databases and biology.
#define POOLED 7
#define TARGET_WEIGHT 0.25f
#define KMER 9
#define NOT_A_PRICE (-2147483647)
#define DAYS_TO_1970 719468  // From the first of March in the year 0.
#define PRINT_WORDS 16

// What SHA-256 adds to a word of its schedule, and the two terms of a round.
#define TURNED(word, bits) ((word) >> (bits) | (word) << (32 - (bits)))
#define SHA_EXTENSION(a, b, c) \
  ((TURNED(a, 7) ^ TURNED(a, 18) ^ (a) >> 3) + (b) + (TURNED(c, 17) ^ TURNED(c, 19) ^ (c) >> 10))
#define SHA_CHOICE(e, f, g) ((TURNED(e, 6) ^ TURNED(e, 11) ^ TURNED(e, 25)) + (((e) & (f)) ^ (~(e) & (g))))
#define SHA_MAJORITY(a, b, c) ((TURNED(a, 2) ^ TURNED(a, 13) ^ TURNED(a, 22)) + (((a) & (b)) | ((c) & ((a) | (b)))))

// Images, sound and graphics.
#define WEAK_EDGE 0.2f
#define STRONG_EDGE 1.0f
#define TAN_EIGHTH 0.41421356f
#define INK_PER_CENT 85
#define BLOCK_BYTES 128
#define LAST_LEVEL 88
#define CHANNEL(pixel, c) ((pixel) >> 8 * (c) & 255)
#define RGB565(red, green, blue) ((red) >> 3 << 11 | (green) >> 2 << 5 | (blue) >> 3)
#define DEPTH_WIDTH 640
#define DEPTH_HEIGHT 480
#define TRUNCATION 0.1f

// Twice the signed area between a pixel and two corners in the arrays `x` and `y`.
#define EDGE_SIDE(from, to, column, row) \
  ((x[to] - x[from]) * ((row) - y[from]) - (y[to] - y[from]) * ((column) - x[from]))

/// A box reaches as far as `extent` on both sides of its centre.
struct Bounds {
  float centre[3], extent[3];
};

// Kernels with barriers.
#define SCAN_UNITS 128
#define STEPS_EACH 4
#define CTC_STATES 64
#define IMPOSSIBLE (-1e30f)
#define CODE_PARTS 16
#define PART_SIZE 4
#define LIST_LENGTH 4096
#define BASIS_ROWS 64
#define BASIS_COLUMNS 32
#define UNKNOWNS 64
#define SOLVED_BELOW 1e-24
#define CITIES 128
#define GROUP_SLOTS 1024
#define DEGREE 256
#define MODULUS 7681
#define CAPACITIES 1001
#define TILE_SIDE 16
#define EDGE_PENALTY 0.04f
#define SEARCH_RADIUS 3
#define NOISE_FALLOFF 4
#define SWEEPS 12
#define CELL_SIDE 8
#define BEARINGS 9
#define FRAME_LENGTH 512
#define LAGS 128

#endif
