"""Settings, the site file and addresses."""
