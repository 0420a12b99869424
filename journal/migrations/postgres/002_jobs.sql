-- +goose Up
-- The columns are those of the SQLite schema, which explains them.
CREATE TABLE jobs (
    conversation text COLLATE "C" PRIMARY KEY,
    seq          bigint NOT NULL,
    max_cost     double precision NOT NULL,
    max_rounds   bigint NOT NULL,
    ceiling      double precision NOT NULL
);

CREATE TABLE spenders (
    owner text PRIMARY KEY
);

CREATE TABLE receipts (
    conversation text COLLATE "C" NOT NULL,
    key          text NOT NULL,
    digest       text NOT NULL,
    PRIMARY KEY (conversation, key)
);

CREATE TABLE files (
    conversation text COLLATE "C" NOT NULL,
    name         text COLLATE "C" NOT NULL,
    seq          bigint NOT NULL,
    uploaded     boolean NOT NULL,
    size         bigint NOT NULL,
    content      bigint NOT NULL,
    PRIMARY KEY (conversation, name, seq)
);

CREATE TABLE chunks (
    conversation text COLLATE "C" NOT NULL,
    content      bigint NOT NULL,
    part         bigint NOT NULL,
    data         bytea NOT NULL,
    PRIMARY KEY (conversation, content, part)
);
