// What several sets of kernels agree on in all four languages.
#define CUBE 256
#define RATE 0.02f
#define VOLATILITY 0.3f
#define TWO_PI 6.2831853f

// A linear congruential generator, after Numerical Recipes, and a hash that seeds it.
#define NEXT_RANDOM(state) ((state) * 1664525u + 1013904223u)
#define SCRAMBLE(number) (((number) * 0x9e3779b1u ^ (number) * 0x9e3779b1u >> 15) * 0x85ebca6bu)
