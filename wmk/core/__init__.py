"""What every layer needs: errors, flat batches, threads, devices and hub files."""
