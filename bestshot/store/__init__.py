"""The output folder: its database, the migrations, every query, and the images."""
