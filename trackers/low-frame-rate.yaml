# Streams of 2 to 8 frames a second.
scan_rate: 10     # search every frame; the defaults do so only below about 7 a second
agility: 1.4      # much can change between two of them
max_gap: 4        # and a few missed frames are a long time
