-- One row for each delivery that asked for a diagnosis. Times are seconds since 1970.
CREATE TABLE jobs (
    id                 INTEGER PRIMARY KEY AUTOINCREMENT,
    delivery           TEXT UNIQUE,
    installation_id    BIGINT NOT NULL,
    repository_id      BIGINT NOT NULL,
    repository_name    TEXT NOT NULL,
    issue_number       BIGINT NOT NULL,

    -- Set when a comment asked for the run.
    command_comment_id BIGINT,
    command_author     TEXT,
    command_hint       TEXT,

    -- authorize, diagnose
    step               TEXT NOT NULL,
    -- waiting, running; then done, failed, refused, or merged into a job that was under way
    state              TEXT NOT NULL,
    attempts           BIGINT NOT NULL DEFAULT 0,
    error              TEXT,
    created_at         BIGINT NOT NULL,
    run_at             BIGINT NOT NULL,
    finished_at        BIGINT,

    -- What has been paid for, as JSON: the explorer's checkpoint, the result, and what to post.
    exploration        TEXT,
    finding            TEXT,
    answer             TEXT
);

CREATE INDEX jobs_by_state ON jobs (state, step, id);
CREATE INDEX jobs_by_issue ON jobs (repository_id, issue_number, state);
