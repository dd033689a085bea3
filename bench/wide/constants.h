// What the kernels agree on in all four languages.
#define CUBE 256
#define TILE 32
#define TILE_ROWS 8
#define PATH_STEPS 16
#define RADIUS 8
#define MARCH_STEPS 64
#define RATE 0.02f
#define VOLATILITY 0.3f
