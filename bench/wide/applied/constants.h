// What the applied kernels agree on in all four languages.
#define TREE_STEPS 64
#define OCTAVES 6
#define FACES 4
#define WALL (-1)
#define FAR_FIELD (-2)
#define COSINE 0.96f
#define SINE 0.28f
#define SEQUENCE 32
#define LETTERS 20
#define GAP 4
#define BLOCK 16
#define BOX_UNITS 64
#define BOX_PARTICLES 50
