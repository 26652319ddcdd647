"""The Fourier-sampling circuit, for a simulator or for a device."""
