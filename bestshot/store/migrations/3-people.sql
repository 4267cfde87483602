-- Format 3: a shot may have an embedding from each recogniser. Ids are never used again, so an index in memory can
-- catch up by reading those above its highest.

CREATE TABLE new_embeddings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    shot_id TEXT NOT NULL REFERENCES shots (id) ON DELETE CASCADE,
    recogniser TEXT NOT NULL,    -- the first 16 digits of the model file's SHA-256
    person TEXT NOT NULL,
    vector BLOB NOT NULL,        -- little-endian float32
    UNIQUE (shot_id, recogniser)
);
INSERT INTO new_embeddings SELECT NULL, shot_id, recogniser, person, vector FROM embeddings ORDER BY rowid;
DROP TABLE embeddings;
ALTER TABLE new_embeddings RENAME TO embeddings;
CREATE INDEX embeddings_by_person ON embeddings (person, id);
