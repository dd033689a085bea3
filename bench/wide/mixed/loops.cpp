// The kernels of this folder without barriers as plain loops. Where units go abreast, they come in whole groups.
#include "../loops.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "../constants.h"
#include "../halves.hpp"
#include "constants.h"
#include "data_loops.inc"
#include "media_loops.inc"
#include "science_loops.inc"
