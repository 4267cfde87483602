-- Format 5: visits by time and person, what people have decided about who is who, and each camera's view.

-- What shots are filtered by. It is derived from shots, and kept so by the triggers below.
CREATE TABLE visits (
    seq INTEGER PRIMARY KEY,     -- that of the shot
    source TEXT NOT NULL,
    quality REAL NOT NULL,
    person TEXT,
    name TEXT,
    time REAL NOT NULL,          -- the shot's, in its source's seconds
    at REAL,                     -- Unix times of the shot, and of the visit's ends; null if it is undated
    began REAL,
    ended REAL,
    utc_offset INTEGER           -- seconds to add for the camera's local time
);
CREATE VIEW visits_of_shots AS
SELECT seq, source, quality, json_extract(record, '$.person'), json_extract(record, '$.name'), time, at,
    round(at - time + json_extract(record, '$.first_seen'), 3), round(at - time + json_extract(record, '$.last_seen'), 3),
    strftime('%s', substr(local_time, 1, 19)) - strftime('%s', local_time)
FROM (
    SELECT *, json_extract(record, '$.time') AS time,
        round((julianday(json_extract(record, '$.recorded_at')) - 2440587.5) * 86400, 3) AS at
    FROM shots
);
INSERT INTO visits SELECT * FROM visits_of_shots;
CREATE TRIGGER shot_added AFTER INSERT ON shots BEGIN
    INSERT INTO visits SELECT * FROM visits_of_shots WHERE seq = new.seq;
END;
CREATE TRIGGER shot_changed AFTER UPDATE OF source, quality, local_time, record ON shots BEGIN
    DELETE FROM visits WHERE seq = old.seq;
    INSERT INTO visits SELECT * FROM visits_of_shots WHERE seq = new.seq;
END;
CREATE TRIGGER shot_deleted AFTER DELETE ON shots BEGIN
    DELETE FROM visits WHERE seq = old.seq;
END;
-- Each of these holds every column that is filtered on, so that no filter leaves it.
CREATE INDEX visits_by_time ON visits (at, source, time, quality, began, ended, utc_offset, person, name);
CREATE INDEX visits_by_quality ON visits (quality, source, began, ended, utc_offset, person, name);
CREATE INDEX visits_by_person ON visits (person, quality, source, began, ended, utc_offset, name) WHERE person IS NOT NULL;
CREATE INDEX visits_by_source ON visits (source);
CREATE INDEX files_by_part ON files (part_key);
DROP INDEX shots_to_filter;
DROP INDEX shots_by_quality;
DROP INDEX shots_by_source;

-- The visits whose person was named, merged or split by hand. No grouping moves them.
CREATE TABLE decisions (
    shot_id TEXT PRIMARY KEY REFERENCES shots (id) ON DELETE CASCADE,
    person TEXT NOT NULL,
    by_hand INTEGER NOT NULL,    -- whether a person chose this very visit, and not only its group
    name TEXT                    -- as it was typed; '' for none, and null to leave it to the known photos
);
CREATE INDEX decisions_by_person ON decisions (person, name);

-- What a camera sees with nobody in view, on which zones are drawn while it has no shots.
CREATE TABLE backdrops (
    source_key TEXT PRIMARY KEY,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    jpeg BLOB,                   -- null if scenes are not kept, or once it has expired
    stored_at REAL NOT NULL
);

-- From here on, a row of marks with no best and no worst frame says that its labeller rejected the track.
