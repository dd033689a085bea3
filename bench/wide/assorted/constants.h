// What the kernels of this folder agree on in all four languages.
#ifndef WIDE_ASSORTED_CONSTANTS
#define WIDE_ASSORTED_CONSTANTS

#define CUTOFF_SQUARED 6.25f
#define ISO_LEVEL 128
#define SKY_RAYS 16
#define GROUND (-0.5f)
#define NOTHING_NEAR 20.0f
#define NORM_EPSILON 1e-5f
#define WHITE_SQUARED 16.0f
#define COUPLING 0.44f
#define FRAME_TIME 0.015625f
#define GRAVITY 8.0f
#define REBOUND (-0.5f)
#define FACE_VALUE 100
#define NEWTON_STEPS 50
#define NAME_LENGTH 24
#define FANOUT 64
#define ROOT_HALF 0.70710678f
#define NORM_UNITS 128
#define SQUARE 16
#define STRIP_WIDTH 32
#define STRIP_ROWS 8
#define CLOUD_POINTS 2048
#define MASK_SIDE 7
#define REGION 64
#define NODES 8
#define ROWS_EACH 8
#define AES_ROUNDS 10

// Philox4x32-10, and dropout of one value in five.
#define PHILOX_ROUNDS 10
#define PHILOX_A 0xd2511f53u
#define PHILOX_B 0xcd9e8d57u
#define WEYL_A 0x9e3779b9u
#define WEYL_B 0xbb67ae85u
#define DROP_BELOW 0x33333333u
#define KEPT_GAIN 1.25f

// The sixth query of TPC-H. Dates are in days, and discounts in per cent.
#define FIRST_DAY 731
#define END_DAY 1096
#define LEAST_DISCOUNT 5
#define MOST_DISCOUNT 7
#define END_QUANTITY 24

struct Channel {
  float mean, variance, gain, bias;
};

/// A leaf has a negative `feature`, and `value` is its score. In any other node, it is the threshold.
struct Decision {
  int feature;
  float value;
  int left, right;
};

/// A Gaussian on the screen. `xx`, `xy` and `yy` are the inverse of its covariance.
struct Splat {
  float x, y, xx, xy, yy, opacity, colour[3];
};

#endif
