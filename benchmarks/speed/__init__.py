"""Each feature timed through each interface: `python -m benchmarks.speed`."""
