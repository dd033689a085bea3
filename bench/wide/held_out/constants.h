// What the kernels of this folder agree on in all four languages.
#ifndef WIDE_HELD_OUT_CONSTANTS
#define WIDE_HELD_OUT_CONSTANTS

#define DEFORMABLE_HEADS 8
#define DEFORMABLE_POINTS 4
#define MIXTURE_MOST 64  // Features or components, in ISPC and the loops.
#define GRID_HASH(x, y, z) ((x) ^ (y) * 2654435761u ^ (z) * 805459861u)
#define TREE_SOFTENING 1e-4f
#define STEEL_SHEAR 80000
#define STEEL_LAME 120000
#define STEEL_YIELD 250
#define STEEL_HARDENING 1000
#define SPLINE_BASIS(t)                                                        \
  {(1 - (t)) * (1 - (t)) * (1 - (t)) / 6, ((3 * (t) - 6) * (t) * (t) + 4) / 6, \
   (((3 - 3 * (t)) * (t) + 3) * (t) + 1) / 6, (t) * (t) * (t) / 6}
#define GAMMA_TERMS 100
#define GAMMA_CLOSE 1e-6f
#define PHASE_STIFFNESS 0.5f
#define PHASE_STEP 0.02f
#define STUDIO_LUMA(r, g, b) (((47 * (r) + 157 * (g) + 16 * (b) + 128) >> 8) + 16)
#define PAIR_BLUE(r, g, b) (((112 * (b) - 26 * (r) - 86 * (g) + 256) >> 9) + 128)
#define PAIR_RED(r, g, b) (((112 * (r) - 102 * (g) - 10 * (b) + 256) >> 9) + 128)
#define MOTION_BLOCK 16
#define MOTION_MARGIN 32
#define SIX_TAPS(a, b, c, d, e, f) ((a) + (f) - 5 * ((b) + (e)) + 20 * ((c) + (d)))
#define FRESH_SHARE 0.1f
#define CHORUS_LEAD 2048
#define CHORUS_DELAY 960
#define CHORUS_DEPTH 120
#define CHORUS_WET 0.3f
#define MAST_HEIGHT 150
#define PAINT_LEVELS 16
#define RANK_WORDS 8
#define HAZARD_YEARS 10
#define LOSS_GIVEN_DEFAULT 0.6f
#define JARO_PITCH 32

#define SINKHORN_SIDE 64
#define SINKHORN_SHARPNESS 8.0f
#define LEAF_PENALTY 1.0f
#define LIGHTEST_LEAF 2.0f
#define ROTATED_SIDE 16
#define ROTATED_SWEEPS 7
#define RESIDUAL_WIDTH 32
#define RESIDUAL_HEIGHT 8
#define PROFILE_RINGS 256
#define LONGEST_DISTANCE_ROW 1024
#define LDPC_LIFT 96
#define LDPC_COLUMNS 24
#define LDPC_LAYERS 12
#define LDPC_DEGREE 6
#define RNA_LENGTH 64
#define RNA_HAIRPIN 3

#endif
