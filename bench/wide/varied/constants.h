// What the kernels of this folder agree on in all four languages.
#ifndef WIDE_VARIED_CONSTANTS
#define WIDE_VARIED_CONSTANTS

#define EARTH_DIAMETER 12742
#define CIRCLES 7
#define CIRCLE_POINTS 36
#define CIRCLE_MARGIN 16
#define SPECTRUM_BOUND 4
#define PRECISION_BITS 40
#define CLEAR_BELOW 60.0f
#define OPACITY 0.002f
#define HIDDEN_BELOW 0.02f
#define HEAD_PAIRS 64
#define KEPT 8
#define ANGLES 180
#define RATE_IN 147
#define RATE_OUT 160
#define GOLDEN_RATIO 0x9e3779b97f4a7c15
#define SKY_TILE 128
#define SKY_BINS 20
#define SORT_UNITS 128
#define KEYS_EACH 4
#define DIGIT_BITS 4
#define GEMM_UNITS 16
#define EQUATIONS 128
#define QUERY_TILE 64
#define HEAD_SIZE 32
#define ROW_UNITS 32
#define SCALE_GROUP 32
#define MASK_BITS 64
#define LABEL_TILE 16

// A convolutional code, whose two outputs are parities of the last seven bits.
#define STATES 64
#define TAPS_A 0x4f
#define TAPS_B 0x6d
#define FRAME_BITS 192

// Adam's settings. The step includes the correction of the moments' bias.
#define MEAN_DECAY 0.9f
#define SQUARE_DECAY 0.99f
#define LEARNING_STEP 0.01f
#define WEIGHT_DECAY 0.999f

/// In radians.
struct Place {
  double latitude, longitude;
};

struct Box {
  float left, top, right, bottom;
};

#endif
