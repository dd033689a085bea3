// After Rodinia.
KERNEL(merge_runs, false, held_out)
KERNEL(membrane, false, held_out)
KERNEL(layer_sums, true, held_out)
KERNEL(huffman, true, held_out)

// After PolyBench.
KERNEL(syr2k, false, held_out)
KERNEL(forward_solve, false, held_out)
KERNEL(yee_step, false, held_out)
KERNEL(deriche, false, held_out)

// After Parboil.
KERNEL(boltzmann, false, held_out)
KERNEL(mri_q, false, held_out)

// After the CUDA samples.
KERNEL(bilateral, false, held_out)
KERNEL(nv12, false, held_out)
KERNEL(collisions, false, held_out)
KERNEL(wave3d, true, held_out)
KERNEL(fft, true, held_out)
KERNEL(stereo, true, held_out)

// After ISPC's examples.
KERNEL(ray_cast, false, held_out)
KERNEL(tiled_lights, true, held_out)
