"""The parts of compare_numpy.py."""
