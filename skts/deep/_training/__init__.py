"""What training any network needs: the loop, its data, devices and seeds."""
