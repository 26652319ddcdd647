"""The simulation behind the `aer` backend and the fake devices."""
