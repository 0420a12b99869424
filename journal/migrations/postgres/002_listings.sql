-- +goose Up
-- The columns are those of the SQLite schema, which explains them.
ALTER TABLE jobs ADD COLUMN asked_cost double precision NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN interactive boolean NOT NULL DEFAULT false;
ALTER TABLE jobs ADD COLUMN daily double precision NOT NULL DEFAULT 0;
ALTER TABLE jobs ADD COLUMN seen bigint NOT NULL DEFAULT 0;
UPDATE jobs SET asked_cost = max_cost;
ALTER TABLE usage ADD COLUMN estimated bigint NOT NULL DEFAULT 0;
ALTER TABLE spending ADD COLUMN estimated boolean NOT NULL DEFAULT false;

CREATE TABLE listings (
    conversation text COLLATE "C" PRIMARY KEY,
    title        text NOT NULL,
    pinned       boolean NOT NULL DEFAULT false,
    link         text COLLATE "C" UNIQUE,
    usd          double precision NOT NULL DEFAULT 0,
    estimated    boolean NOT NULL DEFAULT false,
    purges       bigint NOT NULL DEFAULT 0
);
CREATE INDEX listings_pinned ON listings (conversation) WHERE pinned;

CREATE TABLE passages (
    place        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    conversation text COLLATE "C" NOT NULL,
    seq          bigint NOT NULL,
    excerpt      text NOT NULL,
    words        text NOT NULL,
    lexemes      tsvector GENERATED ALWAYS AS (array_to_tsvector(string_to_array(words, ' '))) STORED,
    UNIQUE (conversation, seq)
);
CREATE INDEX passage_index ON passages USING gin (lexemes);

CREATE TABLE inbox (
    place        bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    conversation text COLLATE "C" NOT NULL,
    text         text NOT NULL
);
CREATE INDEX inbox_by_conversation ON inbox (conversation, place);

CREATE TABLE probe (data bytea NOT NULL);
