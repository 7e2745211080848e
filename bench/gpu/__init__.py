"""The parts of compare_gpu.py."""
