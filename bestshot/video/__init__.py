"""Sources of frames: files, folders, images and cameras."""
