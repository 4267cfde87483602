# A door or a turnstile: a few large faces, each in view for a moment.
min_face: 48      # people come close, so the scan can be coarser and cheaper
max_gap: 1.2      # who is gone has gone through: the final shot comes sooner
follow_rate: 15   # the best moment is short
