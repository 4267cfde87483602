-- Format 1 of shots.db. docs/output.md describes it.

CREATE TABLE sources (
    key TEXT PRIMARY KEY,        -- a file's content hash, or a camera's
    name TEXT NOT NULL,
    settings TEXT NOT NULL,      -- those that differ from the defaults, as JSON
    generation INTEGER NOT NULL, -- how often the results were replaced
    report TEXT,                 -- JSON; null until a file is finished
    status TEXT                  -- JSON; a camera's latest
);

CREATE TABLE shots (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    source_key TEXT NOT NULL,
    source TEXT NOT NULL,
    event TEXT NOT NULL,
    revision INTEGER NOT NULL,
    quality REAL NOT NULL,
    local_time TEXT,             -- recorded_at in the camera's time zone
    clock TEXT,                  -- its HH:MM
    kept INTEGER NOT NULL,       -- how many frames were kept for labelling
    stored_at REAL NOT NULL,     -- Unix time
    record TEXT NOT NULL,        -- the latest event, as JSON
    detail TEXT NOT NULL         -- JSON: the quality over time, and the kept frames
);
CREATE INDEX shots_by_key ON shots (source_key, event);
CREATE INDEX shots_to_filter ON shots (seq, source, clock, quality);
CREATE INDEX shots_by_quality ON shots (quality, seq, source, clock);
CREATE INDEX shots_by_source ON shots (source);
CREATE INDEX shots_by_age ON shots (stored_at);
CREATE INDEX shots_to_label ON shots (seq, id) WHERE kept >= 2;

-- A row is made before its file. While shot_id is null, the file is about to be written or removed, and whoever next
-- works on the source removes it. So a crash leaves no face on the disk that the store does not know of.
CREATE TABLE images (
    path TEXT PRIMARY KEY,
    source_key TEXT NOT NULL,
    shot_id TEXT REFERENCES shots (id) ON DELETE SET NULL,
    bytes INTEGER NOT NULL
);
CREATE INDEX images_by_shot ON images (shot_id, bytes);

CREATE TABLE outbox (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    receiver TEXT NOT NULL,
    shot_id TEXT NOT NULL REFERENCES shots (id) ON DELETE CASCADE,
    record TEXT NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    due REAL NOT NULL DEFAULT 0,
    rejected TEXT                -- why the receiver refused it for good
);
CREATE INDEX outbox_by_shot ON outbox (shot_id);
CREATE INDEX outbox_waiting ON outbox (receiver, seq) WHERE rejected IS NULL;

CREATE TABLE marks (
    shot_id TEXT NOT NULL REFERENCES shots (id) ON DELETE CASCADE,
    labeller TEXT NOT NULL,
    best TEXT NOT NULL,          -- JSON lists of frame numbers
    worst TEXT NOT NULL,
    PRIMARY KEY (shot_id, labeller)
);

CREATE TABLE embeddings (
    shot_id TEXT PRIMARY KEY REFERENCES shots (id) ON DELETE CASCADE,
    recogniser TEXT NOT NULL,    -- the model file's hash
    person TEXT NOT NULL,
    vector BLOB NOT NULL         -- little-endian float32
);
