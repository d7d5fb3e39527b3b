"""From labels to the next model: training, calibration, promotion and the schedule."""
