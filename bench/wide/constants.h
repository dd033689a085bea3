// What several sets of kernels agree on in all four languages.
#define CUBE 256
#define RATE 0.02f
#define VOLATILITY 0.3f
