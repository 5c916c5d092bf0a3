-- One row for each set of sources that triage watches. The two texts are JSON.
CREATE TABLE watches (
    name      TEXT PRIMARY KEY,
    totals    TEXT NOT NULL DEFAULT '{}',
    diagnoses TEXT NOT NULL DEFAULT '{}'
);

-- An item that is too old for the groups keeps only its fingerprint. An imported one has the two in
-- separate rows.
CREATE TABLE feedback_items (
    id          INTEGER PRIMARY KEY AUTOINCREMENT,
    watch       TEXT NOT NULL,
    fingerprint BIGINT,
    item        TEXT
);
CREATE INDEX feedback_items_by_watch ON feedback_items (watch, id);

CREATE TABLE feedback_groups (
    id              INTEGER PRIMARY KEY AUTOINCREMENT,
    watch           TEXT NOT NULL,
    name            TEXT NOT NULL,
    -- Of all that follows, so that only the rows that have changed are written.
    digest          BIGINT NOT NULL,
    kind            TEXT NOT NULL,
    urgency         BIGINT NOT NULL,
    last_at         BIGINT NOT NULL,
    repository_name TEXT,
    repository_id   BIGINT,
    issue_number    BIGINT,
    -- Why it is to be diagnosed, and the reason for which it last was.
    due             TEXT,
    queued          TEXT NOT NULL DEFAULT '',
    -- Why no job could be made, and when to try again.
    error           TEXT,
    retry_at        BIGINT NOT NULL DEFAULT 0,
    -- As JSON: what the pages show, what a job is given, and what triage itself has found.
    summary         TEXT NOT NULL,
    report          TEXT,
    record          TEXT,
    UNIQUE (watch, name)
);
CREATE INDEX feedback_groups_by_urgency ON feedback_groups (urgency, last_at, id);
CREATE INDEX feedback_groups_by_kind ON feedback_groups (kind, urgency, last_at, id);
CREATE INDEX feedback_groups_due ON feedback_groups (urgency) WHERE due <> queued;

-- A group's apps and versions, with a copy of its order, so that a filtered page reads one range.
CREATE TABLE feedback_facets (
    group_id BIGINT NOT NULL,
    facet    TEXT NOT NULL,
    value    TEXT NOT NULL,
    urgency  BIGINT NOT NULL,
    last_at  BIGINT NOT NULL,
    PRIMARY KEY (group_id, facet, value)
);
CREATE INDEX feedback_facets_by_value ON feedback_facets (facet, value, urgency, last_at, group_id);

-- The group that a job diagnoses. Its issue number is then 0.
ALTER TABLE jobs ADD COLUMN group_id BIGINT;
ALTER TABLE jobs ADD COLUMN title TEXT;
ALTER TABLE jobs ADD COLUMN sender TEXT;
-- When the label was applied, by the forge's clock.
ALTER TABLE jobs ADD COLUMN labelled_at BIGINT;
-- As JSON, how far the explorer had come when the last attempt failed.
ALTER TABLE jobs ADD COLUMN unfinished TEXT;
-- The lowest runs first: live work, then groups, then a backlog.
ALTER TABLE jobs ADD COLUMN priority BIGINT NOT NULL DEFAULT 0;

DROP INDEX jobs_open;
CREATE INDEX jobs_open ON jobs (repository_id, step, priority, id) WHERE state IN ('waiting', 'running');
CREATE INDEX jobs_by_group ON jobs (group_id, id) WHERE group_id IS NOT NULL;
CREATE INDEX jobs_by_state ON jobs (state, id);
CREATE INDEX jobs_by_name ON jobs (repository_name, id);
CREATE INDEX jobs_by_number ON jobs (issue_number, id);
CREATE INDEX jobs_by_title ON jobs (id, title) WHERE title IS NOT NULL;
-- The overview adds these up without sorting, and without reading the table.
CREATE INDEX scores_by_day_of_fix ON scores ((fixed_at / 86400000), fix_rank, fixed_at);
CREATE INDEX scores_to_add_up ON scores (repository_id, answered_at, fix_commit, fix_rank, thumbs_up, thumbs_down, rejections);
