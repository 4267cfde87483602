# Many people, who hide one another.
scan_rate: 6      # a face may show only for a moment between two heads
follow_rate: 15   # shorter steps keep neighbours apart
max_gap: 4        # people stay hidden for longer
agility: 0.8      # and move slowly
