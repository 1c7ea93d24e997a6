"""Speed, memory, calibration and power. Each module rewrites its part of docs/performance.md."""
