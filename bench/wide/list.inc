// KERNEL(name, whether it has barriers, tuned_on or held_out)
// A folder holds a set of kernels: for Cubelet, in OpenCL, in ISPC and as plain loops, with the problems that they solve.

// Each of these shows one pattern.
#include "basic/list.inc"

// These are steps of larger programs.
#include "applied/list.inc"

// These follow kernels of well-known suites.
#include "ported/list.inc"

// These come from many fields.
#include "varied/list.inc"

// So do these, with more from machine learning and databases.
#include "assorted/list.inc"

// And these, with more from sound, graphics and biology.
#include "mixed/list.inc"

// These follow more suites, and simulations.
#include "sundry/list.inc"

// These work on tables, tensors and signals.
#include "tabular/list.inc"

// These solve equations, and make pictures.
#include "numerical/list.inc"

// These come from machine learning, science, media and data.
#include "diverse/list.inc"

// These were written without sight of the compiler, to show what a new kernel gets. See docs/performance.md.
#include "held_out/list.inc"
