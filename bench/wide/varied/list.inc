// After Rodinia, PolyBench, Parboil and SHOC.
KERNEL(great_circle, false, tuned_on)
KERNEL(outline_score, false, tuned_on)
KERNEL(matrix_chain, false, tuned_on)
KERNEL(gridding, false, tuned_on)
KERNEL(chacha, false, tuned_on)
KERNEL(pair_angles, true, tuned_on)
KERNEL(radix_split, true, tuned_on)
KERNEL(blocked_gemm, true, tuned_on)

// After the CUDA samples and ISPC's examples.
KERNEL(bisection, false, tuned_on)
KERNEL(volume_render, false, tuned_on)
KERNEL(cyclic_solve, true, tuned_on)

// Machine learning.
KERNEL(conv_layer, false, tuned_on)
KERNEL(max_pool, false, tuned_on)
KERNEL(adam, false, tuned_on)
KERNEL(rotary, false, tuned_on)
KERNEL(top_k, false, tuned_on)
KERNEL(attention, true, tuned_on)
KERNEL(int4_matvec, true, tuned_on)
KERNEL(overlaps, true, tuned_on)

// Images, signals, graphics and databases.
KERNEL(median, false, tuned_on)
KERNEL(demosaic, false, tuned_on)
KERNEL(hough, false, tuned_on)
KERNEL(resample, false, tuned_on)
KERNEL(skinning, false, tuned_on)
KERNEL(hash_probe, false, tuned_on)
KERNEL(viterbi, true, tuned_on)
KERNEL(label_tiles, true, tuned_on)
