"""Campaign and source, and the one place that says what a label reaches."""
