"""Other people's detectors, which `wmk inspect --ask` sends texts to."""
