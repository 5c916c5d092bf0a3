-- The inbox. `watches`, `feedback_items` and `feedback_groups` are emptied into it when it is first opened.
DROP TABLE feedback_facets;

-- It has one row. Every change raises `revision`, and the figures hold all changes up to `counted`.
CREATE TABLE inbox (
    revision      BIGINT NOT NULL DEFAULT 0,
    counted       BIGINT NOT NULL DEFAULT 0,
    -- The last change that no poll has made: a decision, or a diagnosis that has ended.
    decided       BIGINT NOT NULL DEFAULT 0,
    last_group    BIGINT NOT NULL,
    -- Whose turn it is to add items and to file issues.
    holder        BIGINT NOT NULL DEFAULT 0,
    held_until    BIGINT NOT NULL DEFAULT 0,
    totals        TEXT NOT NULL DEFAULT '{}'
);
INSERT INTO inbox (last_group) SELECT max(id) FROM (
    SELECT 0 AS id UNION ALL SELECT max(id) FROM feedback_groups UNION ALL SELECT max(group_id) FROM jobs) AS ids;

-- An unknown app or version is empty, and an unknown time is 0.
CREATE TABLE inbox_items (
    id       BIGINT PRIMARY KEY,
    group_id BIGINT NOT NULL,
    -- A digest of the id that it came with, or 0.
    own_id   BIGINT NOT NULL,
    -- Its first fingerprint, by which filed issues know it.
    print    BIGINT NOT NULL,
    at       BIGINT NOT NULL,
    kind     TEXT NOT NULL,
    app      TEXT NOT NULL,
    version  TEXT NOT NULL,
    item     TEXT NOT NULL
);
CREATE INDEX inbox_items_by_group ON inbox_items (group_id, at, id, app, version, print);
CREATE INDEX inbox_items_by_own_id ON inbox_items (own_id);
CREATE INDEX inbox_items_unsorted ON inbox_items (id) WHERE kind = 'unsorted';

-- What an item is recognised by when it is read again. The item is 0 if only the mark was kept.
CREATE TABLE inbox_marks (
    mark    BIGINT PRIMARY KEY,
    item_id BIGINT NOT NULL
);

CREATE TABLE inbox_groups (
    id                  BIGINT PRIMARY KEY,
    name                TEXT NOT NULL,
    -- A merged group keeps its items. They count for its head, which is the end of its chain of merges.
    merged_into         BIGINT,
    head                BIGINT NOT NULL,
    changed_in          BIGINT NOT NULL,

    -- As JSON, what people have decided and what has become of its issue. The next four repeat parts of it.
    standing            TEXT NOT NULL DEFAULT '{}',
    issue_repository_id BIGINT,
    issue_number        BIGINT,
    is_issue_ours       BIGINT NOT NULL DEFAULT 0,
    -- The repository in which a person has filed or linked it, for the server to keep up.
    followed_in         TEXT,

    -- Where and why it is to be diagnosed, why it last was, and why no job could be made.
    repository_name     TEXT,
    due                 TEXT,
    queued              TEXT NOT NULL DEFAULT '',
    error               TEXT,
    retry_at            BIGINT NOT NULL DEFAULT 0,
    suspects            TEXT,

    -- Worked out from its items and its standing.
    is_listed           BIGINT NOT NULL DEFAULT 0,
    kind                TEXT NOT NULL DEFAULT '',
    status              TEXT NOT NULL DEFAULT '',
    is_new_in_latest    BIGINT NOT NULL DEFAULT 0,
    urgency             BIGINT NOT NULL DEFAULT 0,
    last_at             BIGINT NOT NULL DEFAULT 0,
    summary             TEXT NOT NULL DEFAULT '',
    report              TEXT
);
CREATE INDEX inbox_groups_by_head ON inbox_groups (head, id);
CREATE INDEX inbox_groups_by_change ON inbox_groups (changed_in);
CREATE INDEX inbox_groups_by_urgency ON inbox_groups (urgency, last_at, id) WHERE is_listed = 1;
CREATE INDEX inbox_groups_by_kind ON inbox_groups (kind, urgency, last_at, id) WHERE is_listed = 1;
CREATE INDEX inbox_groups_by_status ON inbox_groups (status, urgency, last_at, id) WHERE is_listed = 1;
CREATE INDEX inbox_groups_by_issue ON inbox_groups (issue_repository_id, issue_number) WHERE issue_number IS NOT NULL;
CREATE INDEX inbox_groups_followed ON inbox_groups (followed_in) WHERE followed_in IS NOT NULL;
CREATE INDEX inbox_groups_due ON inbox_groups (urgency) WHERE due IS NOT NULL;
-- It holds the items that are in no group, so that they are counted like the others.
INSERT INTO inbox_groups (id, name, head, changed_in) VALUES (0, '', 0, 0);

-- Digests of the folders, files and stores from which a group has items.
CREATE TABLE inbox_origins (
    group_id BIGINT NOT NULL,
    origin   BIGINT NOT NULL,
    PRIMARY KEY (group_id, origin)
);

-- A head's items, counted by one query whenever they change: in all, and by days since 1970.
CREATE TABLE inbox_tallies (
    group_id BIGINT NOT NULL,
    app      TEXT NOT NULL,
    version  TEXT NOT NULL,
    items    BIGINT NOT NULL,
    first_at BIGINT,
    last_at  BIGINT,
    PRIMARY KEY (group_id, app, version)
);
CREATE TABLE inbox_days (
    group_id BIGINT NOT NULL,
    day      BIGINT NOT NULL,
    app      TEXT NOT NULL,
    version  TEXT NOT NULL,
    items    BIGINT NOT NULL,
    first_at BIGINT NOT NULL,
    last_at  BIGINT NOT NULL
);
CREATE INDEX inbox_days_by_day ON inbox_days (group_id, day, items);
CREATE INDEX inbox_days_by_version ON inbox_days (group_id, version, day);

-- A decision's id is the revision that it made. `undoing` is JSON, and null once it is undone or if it cannot be.
CREATE TABLE inbox_decisions (
    id        BIGINT PRIMARY KEY,
    at        BIGINT NOT NULL,
    words     TEXT NOT NULL,
    undoing   TEXT,
    is_undone BIGINT NOT NULL DEFAULT 0
);
CREATE TABLE inbox_decided (
    group_id    BIGINT NOT NULL,
    decision_id BIGINT NOT NULL,
    PRIMARY KEY (group_id, decision_id)
);

-- What went wrong at the last poll of each source, one problem to a line.
CREATE TABLE inbox_problems (
    origin     BIGINT PRIMARY KEY,
    poller     TEXT NOT NULL,
    at         BIGINT NOT NULL,
    expires_at BIGINT NOT NULL,
    problems   TEXT NOT NULL
);

-- For the overview, which reads little of each score, and of the rare things only the rows that have them.
DROP INDEX scores_to_add_up;
CREATE INDEX scores_by_answer ON scores (repository_id, answered_at);
CREATE INDEX scores_by_outcome ON scores (repository_id, is_posted, fix_rank, fix_commit);
CREATE INDEX scores_with_opinions ON scores (repository_id) WHERE thumbs_up + thumbs_down + rejections > 0;
CREATE INDEX jobs_failed ON jobs (state, finished_at) WHERE state = 'failed';
CREATE INDEX scores_with_proof ON scores (repository_id, proof) WHERE proof IS NOT NULL;
