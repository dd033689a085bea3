// What the held-out kernels agree on in all four languages.
#ifndef WIDE_HELD_OUT_CONSTANTS
#define WIDE_HELD_OUT_CONSTANTS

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

// Adam's settings. The step includes the correction of the moments' bias.
#define MEAN_DECAY 0.9f
#define SQUARE_DECAY 0.99f
#define LEARNING_STEP 0.01f
#define WEIGHT_DECAY 0.999f

/// In radians.
struct Place {
  double latitude, longitude;
};

#endif
