-- +goose Up
ALTER TABLE jobs ADD COLUMN asked_cost REAL NOT NULL DEFAULT 0; -- max_cost before a daily cap lowered it
ALTER TABLE jobs ADD COLUMN interactive BOOLEAN NOT NULL DEFAULT false; -- a person is there to answer the model
ALTER TABLE jobs ADD COLUMN daily REAL NOT NULL DEFAULT 0; -- its owner's cap when it was accepted, or 0
ALTER TABLE jobs ADD COLUMN seen INTEGER NOT NULL DEFAULT 0; -- when its owner's page last had it in sight, in Unix seconds
UPDATE jobs SET asked_cost = max_cost;
ALTER TABLE usage ADD COLUMN estimated INTEGER NOT NULL DEFAULT 0; -- requests whose cost is a ceiling
ALTER TABLE spending ADD COLUMN estimated BOOLEAN NOT NULL DEFAULT false; -- usd is a ceiling

CREATE TABLE listings ( -- a server's conversations, as their owners see and arrange them
    conversation TEXT PRIMARY KEY,
    title        TEXT NOT NULL,
    pinned       BOOLEAN NOT NULL DEFAULT false,
    link         TEXT UNIQUE,                -- lets other users read it
    usd          REAL NOT NULL DEFAULT 0,    -- spent by all its runs
    estimated    BOOLEAN NOT NULL DEFAULT false, -- usd is a ceiling
    purges       INTEGER NOT NULL DEFAULT 0  -- how often its files were deleted
);
CREATE INDEX listings_pinned ON listings (conversation) WHERE pinned;

CREATE TABLE passages ( -- what a search looks through: each question with its answer, and each title that was given
    place        INTEGER PRIMARY KEY,
    conversation TEXT NOT NULL,
    seq          INTEGER NOT NULL, -- of the question, or 0 for the title
    excerpt      TEXT NOT NULL,
    words        TEXT NOT NULL,    -- in lower case, with a space between
    UNIQUE (conversation, seq)
);

CREATE TABLE inbox ( -- messages for a run that has not ended, until it takes them
    place        INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL,
    text         TEXT NOT NULL
);
CREATE INDEX inbox_by_conversation ON inbox (conversation, place);

CREATE TABLE probe (data BLOB NOT NULL); -- written to learn whether the journal can be

-- The rest is SQLite's alone.
CREATE VIRTUAL TABLE passage_index USING fts5 (words, content = passages, content_rowid = place, tokenize = ascii, detail = none, columnsize = 0);
INSERT INTO passage_index (passage_index, rank) VALUES ('secure-delete', 1);

-- +goose StatementBegin
CREATE TRIGGER passage_added AFTER INSERT ON passages BEGIN
    INSERT INTO passage_index (rowid, words) VALUES (new.place, new.words);
END;
CREATE TRIGGER passage_deleted AFTER DELETE ON passages BEGIN
    INSERT INTO passage_index (passage_index, rowid, words) VALUES ('delete', old.place, old.words);
END;
CREATE TRIGGER passage_changed AFTER UPDATE OF words ON passages BEGIN
    INSERT INTO passage_index (passage_index, rowid, words) VALUES ('delete', old.place, old.words);
    INSERT INTO passage_index (rowid, words) VALUES (new.place, new.words);
END;
-- +goose StatementEnd
