// Machine learning and tensors.
KERNEL(excite_channels, false, held_out)
KERNEL(margin_loss, false, held_out)
KERNEL(filter_gradient, false, held_out)
KERNEL(alibi_mask, false, held_out)
KERNEL(prune_fours, false, held_out)
KERNEL(shift_windows, false, held_out)
KERNEL(pad_sequences, false, held_out)
KERNEL(softmax_gradient, true, held_out)
KERNEL(two_nearest, true, held_out)

// Statistics and signals.
KERNEL(rolling_correlation, false, held_out)
KERNEL(kernel_density, false, held_out)
KERNEL(concordance, false, held_out)
KERNEL(lomb_scargle, false, held_out)
KERNEL(soft_bits, false, held_out)
KERNEL(cancel_echoes, false, held_out)
KERNEL(chi_squared, true, held_out)
KERNEL(pick_peaks, true, held_out)

// Databases, graphs and sparse matrices.
KERNEL(fill_nulls, false, held_out)
KERNEL(skyline, false, held_out)
KERNEL(sampled_product, false, held_out)
KERNEL(core_numbers, false, held_out)
KERNEL(count_distinct, true, held_out)
KERNEL(pack_frames, true, held_out)

// Hashing, random numbers and text.
KERNEL(philox, false, held_out)
KERNEL(murmur_strings, false, held_out)
KERNEL(alias_draws, false, held_out)
KERNEL(split_fields, false, held_out)

// Sorting, scans and histograms.
KERNEL(confusion_counts, false, held_out)
KERNEL(scatter_digits, false, held_out)
KERNEL(segmented_scan, true, held_out)
