// After Rodinia, PolyBench and SHOC.
KERNEL(eliminate, false, held_out)
KERNEL(roulette, false, held_out)
KERNEL(covariance, false, held_out)
KERNEL(lennard_jones, false, held_out)
KERNEL(btree_find, true, held_out)

// After the CUDA samples and ISPC's examples.
KERNEL(sobel, false, held_out)
KERNEL(voxel_cases, false, held_out)
KERNEL(sobol, false, held_out)
KERNEL(occlusion, false, held_out)
KERNEL(haar, true, held_out)

// Machine learning.
KERNEL(embedding_bag, false, held_out)
KERNEL(im2col, false, held_out)
KERNEL(batch_norm, false, held_out)
KERNEL(lstm_cell, false, held_out)
KERNEL(dropout, false, held_out)
KERNEL(forest, false, held_out)
KERNEL(layer_norm, true, held_out)
KERNEL(int8_gemm, true, held_out)
KERNEL(bias_gradient, true, held_out)
KERNEL(farthest_points, true, held_out)

// Images, signals and graphics.
KERNEL(alpha_blend, false, held_out)
KERNEL(tone_map, false, held_out)
KERNEL(jump_flood, false, held_out)
KERNEL(bicubic, false, held_out)
KERNEL(spectrum_product, false, held_out)
KERNEL(filter2d, true, held_out)
KERNEL(equalise, true, held_out)
KERNEL(splats, true, held_out)

// Simulation and finance.
KERNEL(ising, false, held_out)
KERNEL(bounce, false, held_out)
KERNEL(bond_yield, false, held_out)
KERNEL(asian_option, false, held_out)
KERNEL(element_laplace, true, held_out)

// Databases.
KERNEL(unpack_column, false, held_out)
KERNEL(edit_distance, false, held_out)
KERNEL(common_friends, false, held_out)
KERNEL(in_polygon, false, held_out)
KERNEL(revenue, true, held_out)
KERNEL(compact, true, held_out)
KERNEL(aes, true, held_out)
