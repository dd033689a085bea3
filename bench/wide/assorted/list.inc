// After Rodinia, PolyBench and SHOC.
KERNEL(eliminate, false, tuned_on)
KERNEL(roulette, false, tuned_on)
KERNEL(covariance, false, tuned_on)
KERNEL(lennard_jones, false, tuned_on)
KERNEL(btree_find, true, tuned_on)

// After the CUDA samples and ISPC's examples.
KERNEL(sobel, false, tuned_on)
KERNEL(voxel_cases, false, tuned_on)
KERNEL(sobol, false, tuned_on)
KERNEL(occlusion, false, tuned_on)
KERNEL(haar, true, tuned_on)

// Machine learning.
KERNEL(embedding_bag, false, tuned_on)
KERNEL(im2col, false, tuned_on)
KERNEL(batch_norm, false, tuned_on)
KERNEL(lstm_cell, false, tuned_on)
KERNEL(dropout, false, tuned_on)
KERNEL(forest, false, tuned_on)
KERNEL(layer_norm, true, tuned_on)
KERNEL(int8_gemm, true, tuned_on)
KERNEL(bias_gradient, true, tuned_on)
KERNEL(farthest_points, true, tuned_on)

// Images, signals and graphics.
KERNEL(alpha_blend, false, tuned_on)
KERNEL(tone_map, false, tuned_on)
KERNEL(jump_flood, false, tuned_on)
KERNEL(bicubic, false, tuned_on)
KERNEL(spectrum_product, false, tuned_on)
KERNEL(filter2d, true, tuned_on)
KERNEL(equalise, true, tuned_on)
KERNEL(splats, true, tuned_on)

// Simulation and finance.
KERNEL(ising, false, tuned_on)
KERNEL(bounce, false, tuned_on)
KERNEL(bond_yield, false, tuned_on)
KERNEL(asian_option, false, tuned_on)
KERNEL(element_laplace, true, tuned_on)

// Databases.
KERNEL(unpack_column, false, tuned_on)
KERNEL(edit_distance, false, tuned_on)
KERNEL(common_friends, false, tuned_on)
KERNEL(in_polygon, false, tuned_on)
KERNEL(revenue, true, tuned_on)
KERNEL(compact, true, tuned_on)
KERNEL(aes, true, tuned_on)
