"""Models, inputs, labels and class counts, from files or from the objects that users hold.

Qiskit and PennyLane are imported only when one of their objects needs them.
"""
