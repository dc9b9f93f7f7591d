"""Simulators with known answers, which the tests and the benchmarks share. Not shipped."""
