"""Compiles the circuits, for a simulator or for a device.

A target is f(x) = h(z), where each z_j is a parity of x, called a *form*. Its circuit has three
parts. It prepares the state of h on a few qubits, the *core* (`phases` with `walk`, or `staircase`,
or `standard`). A CNOT network spreads that over all variables (`network`). Then every qubit is
measured in the X basis (`fourier`). `compiling` chooses among the methods.
"""
