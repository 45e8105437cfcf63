"""Other people's servers: one HTTP client, and the detectors that `wmk inspect --ask` asks."""
