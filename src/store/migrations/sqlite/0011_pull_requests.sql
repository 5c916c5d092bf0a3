-- When the job's result was first known to stand in a comment.
ALTER TABLE jobs ADD COLUMN posted_at BIGINT;

-- Ours, each with its issue, a digest of what it does, and how it was merged: changed or unchanged.
CREATE TABLE pull_requests (
    repository_id BIGINT NOT NULL,
    pull          BIGINT NOT NULL,
    number        BIGINT NOT NULL,
    effect        TEXT NOT NULL,
    merged        TEXT,
    PRIMARY KEY (repository_id, pull)
);

-- For the outgoing webhook. A number is 0 and a text empty where there is none, and `due_at` is
-- null once the notice is sent or given up.
CREATE TABLE notices (
    id              INTEGER PRIMARY KEY AUTOINCREMENT,
    news            TEXT NOT NULL,
    subject         TEXT NOT NULL,
    repository_id   BIGINT NOT NULL,
    number          BIGINT NOT NULL,
    repository_name TEXT NOT NULL,
    job             BIGINT NOT NULL,
    words           TEXT NOT NULL,
    created_at      BIGINT NOT NULL,
    due_at          BIGINT,
    attempts        BIGINT NOT NULL DEFAULT 0,
    UNIQUE (news, subject)
);
CREATE INDEX notices_due ON notices (due_at) WHERE due_at IS NOT NULL;
