# A hand-held, worn or panning camera.
follow_rate: 30   # the camera's own shift is measured best between neighbouring frames
scan_rate: 5      # people swing into view quickly
agility: 2        # what is left of the shake looks like abrupt motion
max_gap: 5        # the camera may look away and back
