// After Rodinia, PolyBench, Parboil and SHOC.
KERNEL(great_circle, false, held_out)
KERNEL(outline_score, false, held_out)
KERNEL(matrix_chain, false, held_out)
KERNEL(gridding, false, held_out)
KERNEL(chacha, false, held_out)
KERNEL(pair_angles, true, held_out)
KERNEL(radix_split, true, held_out)
KERNEL(blocked_gemm, true, held_out)

// After the CUDA samples and ISPC's examples.
KERNEL(bisection, false, held_out)
KERNEL(volume_render, false, held_out)
KERNEL(cyclic_solve, true, held_out)

// Machine learning.
KERNEL(conv_layer, false, held_out)
KERNEL(max_pool, false, held_out)
KERNEL(adam, false, held_out)
KERNEL(rotary, false, held_out)
KERNEL(top_k, false, held_out)
KERNEL(attention, true, held_out)
KERNEL(int4_matvec, true, held_out)
KERNEL(overlaps, true, held_out)

// Images, signals, graphics and databases.
KERNEL(median, false, held_out)
KERNEL(demosaic, false, held_out)
KERNEL(hough, false, held_out)
KERNEL(resample, false, held_out)
KERNEL(skinning, false, held_out)
KERNEL(hash_probe, false, held_out)
KERNEL(viterbi, true, held_out)
KERNEL(label_tiles, true, held_out)
