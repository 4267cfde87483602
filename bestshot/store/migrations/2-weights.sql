-- Format 2: which networks read each source. A shot's own are in shots.detail.

ALTER TABLE sources ADD COLUMN weights TEXT; -- JSON: file and checksum by role; null if it was read at format 1
