// What the basic kernels agree on in all four languages.
#define TILE 32
#define TILE_ROWS 8
#define PATH_STEPS 16
#define RADIUS 8
#define MARCH_STEPS 64
