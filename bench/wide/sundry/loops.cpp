// The kernels of this folder without barriers as plain loops. Where units go abreast, they come in whole groups.
#include "../loops.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <string_view>

#include "../constants.h"
#include "../halves.hpp"
#include "constants.h"

// The parts.
#include "data_loops.inc"
#include "field_loops.inc"
#include "sample_loops.inc"
#include "suite_loops.inc"
