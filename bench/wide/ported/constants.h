// What the ported kernels agree on in all four languages.
#ifndef WIDE_PORTED_CONSTANTS
#define WIDE_PORTED_CONSTANTS

#define TIME_STEP 0.02f
#define HIDDEN 16
#define SYMBOLS_EACH 4
#define FULL_TURN 6.2831853f
#define COLOUR_FALLOFF 4.0f
#define PATCH_WIDTH 32
#define PATCH_HEIGHT 8
#define REACH 4
#define POINTS 512
#define WINDOW 3
#define STACK_DEPTH 32
#define EYE_Z (-3.0f)
#define HORIZON 5.0f
#define SCREEN_TILE 16
#define LIGHTS 512
#define SHININESS 12.5f

// Deriche's smoothing filter, for an alpha of 0.25.
#define CAUSAL_0 0.06250f
#define CAUSAL_1 (-0.03651f)
#define ANTICAUSAL_1 0.06084f
#define ANTICAUSAL_2 (-0.03791f)
#define FEEDBACK_1 1.55760f
#define FEEDBACK_2 (-0.60653f)

// The D3Q19 lattice. The first direction is rest, and the others come in opposite pairs.
#define DIRECTIONS 19
#define LATTICE_X {0, 1, -1, 0, 0, 0, 0, 1, -1, 1, -1, 1, -1, 1, -1, 0, 0, 0, 0}
#define LATTICE_Y {0, 0, 0, 1, -1, 0, 0, 1, -1, -1, 1, 0, 0, 0, 0, 1, -1, 1, -1}
#define LATTICE_Z {0, 0, 0, 0, 0, 1, -1, 0, 0, 0, 0, 1, -1, -1, 1, 1, -1, -1, 1}
#define LATTICE_WEIGHT(q) ((q) == 0 ? 1.0f / 3 : (q) < 7 ? 1.0f / 18 : 1.0f / 36)
#define OPPOSITE(q) ((q) == 0 ? 0 : (((q) - 1) ^ 1) + 1)
#define RELAXATION 1.8f

struct Sample {
  float x, y, z, magnitude;
};

/// A leaf has `count` triangles from `first` on. Any other node has none, and its children are the next and `first`.
struct TreeNode {
  float low[3], high[3];
  int first, count;
};

struct Light {
  float x, y, z, radius, red, green, blue;
};

#endif
