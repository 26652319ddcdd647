"""Readers of logic files. Each turns a file's bytes into a `Design`.

aigverse reads three of these formats, but in native code that hangs on a truncated AIGER file and
crashes on a bad literal, and it refuses PLA names and Verilog's gate primitives.
"""
