# Streams of 2 to 8 frames a second.
scan_rate: 10     # there are few frames, so search every one
agility: 1.4      # much can change between two of them
max_gap: 4        # and a few missed frames are a long time
