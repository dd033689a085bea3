// The kernels of this folder without barriers in ISPC.
#include "../constants.h"
#include "../prelude.isph"
#include "constants.h"

// The rows of this part that exist. A grid of whole cubes may have more.
#define EACH_ROW(row, rows) for (Size row = begin; row < min(end, rows); ++row)

#include "data_kernels.isph"
#include "field_kernels.isph"
#include "sample_kernels.isph"
#include "suite_kernels.isph"
