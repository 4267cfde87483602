-- Format 4: which stretches of which files have been read, and where each visit was.

ALTER TABLE sources ADD COLUMN location TEXT; -- a hash of its folder and camera, or '' if its content alone names it;
                                              -- null for a camera, and for files not seen since an earlier format
ALTER TABLE sources ADD COLUMN archive TEXT;  -- JSON: whether it is joined, and how its pictures are turned
CREATE INDEX sources_by_location ON sources (location);
CREATE INDEX sources_by_name ON sources (name);

-- One file of a source, whatever it is called and however it grows.
CREATE TABLE parts (
    key TEXT PRIMARY KEY,
    source_key TEXT NOT NULL,
    began REAL,                  -- Unix times, if its name gives them
    ended REAL,
    frames INTEGER NOT NULL,
    done INTEGER NOT NULL,       -- read whole, with no problems and no other camera's stream
    facts TEXT NOT NULL          -- JSON, with how much of it has been read
);
CREATE INDEX parts_by_time ON parts (source_key, ended, began, frames);

-- Each name and state in which a part has been seen.
CREATE TABLE files (
    path BLOB NOT NULL,
    stream INTEGER NOT NULL,
    sha256 TEXT NOT NULL,
    head TEXT NOT NULL,          -- a hash of its first bytes
    size INTEGER NOT NULL,
    modified INTEGER NOT NULL,   -- in nanoseconds
    part_key TEXT NOT NULL,
    PRIMARY KEY (path, stream, sha256)
);
CREATE INDEX files_by_content ON files (sha256);
CREATE INDEX files_by_head ON files (head);

-- Times and boxes of each visit in a file. One that has a chosen step and no shot was deleted, and stays so.
-- A step is a part's key, a time in it, and a box as fractions of the frame.
CREATE TABLE footprints (
    id TEXT PRIMARY KEY,
    source_key TEXT NOT NULL,
    first_part TEXT NOT NULL,
    first_time REAL NOT NULL,
    last_part TEXT NOT NULL,
    last_time REAL NOT NULL,
    cause TEXT,                  -- why it has no shot
    chosen TEXT,                 -- JSON: the shot's step
    path TEXT NOT NULL           -- JSON: some steps
);
CREATE INDEX footprints_by_first ON footprints (first_part);
CREATE INDEX footprints_by_last ON footprints (last_part);
CREATE INDEX footprints_by_source ON footprints (source_key);

-- A camera's visits that were deleted while in progress.
CREATE TABLE withdrawn (id TEXT PRIMARY KEY);

-- Earlier formats know no parts. Until a source's files are seen again, a segment's name or a frame's number stands in.
INSERT INTO footprints
SELECT id, source_key, part, first_seen - start, part, last_seen - start, NULL,
    json_array(part, time - start, x / width, y / height, w / width, h / height), '[]'
FROM (
    SELECT id, source_key,
        coalesce(json_extract(record, '$.segment'), '' || json_extract(record, '$.frame')) AS part,
        coalesce(json_extract(record, '$.time') - json_extract(record, '$.segment_time'), 0) AS start,
        json_extract(record, '$.time') AS time,
        json_extract(record, '$.first_seen') AS first_seen, json_extract(record, '$.last_seen') AS last_seen,
        json_extract(record, '$.box[0]') AS x, json_extract(record, '$.box[1]') AS y,
        json_extract(record, '$.box[2]') AS w, json_extract(record, '$.box[3]') AS h,
        1.0 * json_extract(record, '$.size[0]') AS width, 1.0 * json_extract(record, '$.size[1]') AS height
    FROM shots WHERE id LIKE source_key || '-%'
);
