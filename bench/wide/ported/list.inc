// After Rodinia.
KERNEL(merge_runs, false, tuned_on)
KERNEL(membrane, false, tuned_on)
KERNEL(layer_sums, true, tuned_on)
KERNEL(huffman, true, tuned_on)

// After PolyBench.
KERNEL(syr2k, false, tuned_on)
KERNEL(forward_solve, false, tuned_on)
KERNEL(yee_step, false, tuned_on)
KERNEL(deriche, false, tuned_on)

// After Parboil.
KERNEL(boltzmann, false, tuned_on)
KERNEL(mri_q, false, tuned_on)

// After the CUDA samples.
KERNEL(bilateral, false, tuned_on)
KERNEL(nv12, false, tuned_on)
KERNEL(collisions, false, tuned_on)
KERNEL(wave3d, true, tuned_on)
KERNEL(fft, true, tuned_on)
KERNEL(stereo, true, tuned_on)

// After ISPC's examples.
KERNEL(ray_cast, false, tuned_on)
KERNEL(tiled_lights, true, tuned_on)
