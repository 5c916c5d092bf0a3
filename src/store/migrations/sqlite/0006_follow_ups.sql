-- How the command was given: `bugsleuth` or `mention`. Absent means `/diagnose`.
ALTER TABLE jobs ADD COLUMN command_form TEXT;
-- Whether the issue's author wrote the comment or made the edit.
ALTER TABLE jobs ADD COLUMN by_reporter BIGINT NOT NULL DEFAULT 0;
UPDATE jobs SET by_reporter = 1 WHERE cause = 'reply';
-- Whether the result has been rejected or dismissed.
ALTER TABLE jobs ADD COLUMN is_withdrawn BIGINT NOT NULL DEFAULT 0;

-- Whether a maintainer has asked for a run. Where the jobs have expired, we assume so.
ALTER TABLE issues ADD COLUMN by_maintainer BIGINT NOT NULL DEFAULT 0;
UPDATE issues SET by_maintainer = coalesce((
    SELECT max(jobs.by_maintainer) FROM jobs
    WHERE jobs.repository_id = issues.repository_id AND issue_number = issues.number AND step = 'diagnose'), 1);

ALTER TABLE scores ADD COLUMN rejections BIGINT NOT NULL DEFAULT 0;

-- One row for each `/bugsleuth wrong`, as JSON. It outlasts the jobs.
CREATE TABLE rejections (
    repository_id BIGINT NOT NULL,
    number        BIGINT NOT NULL,
    comment_id    BIGINT NOT NULL,
    rejection     TEXT NOT NULL,
    PRIMARY KEY (repository_id, number, comment_id)
);

-- One row for each `/bugsleuth remember`.
CREATE TABLE notes (
    id              INTEGER PRIMARY KEY AUTOINCREMENT,
    repository_id   BIGINT NOT NULL,
    repository_name TEXT NOT NULL,
    number          BIGINT NOT NULL,
    comment_id      BIGINT NOT NULL,
    author          TEXT NOT NULL,
    text            TEXT NOT NULL,
    at              BIGINT NOT NULL,
    UNIQUE (repository_id, comment_id)
);
