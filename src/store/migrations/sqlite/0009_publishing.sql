-- What is on an issue is now derived from its jobs. `answer` and `traits` are no longer written, and
-- are read only where a record is too old to be rendered.

-- As JSON, how a job stands that has no record.
ALTER TABLE jobs ADD COLUMN status TEXT;
UPDATE jobs SET status = answer WHERE finding IS NULL AND answer LIKE '{"failure":%'
    AND coalesce(decision, 'posted') = 'posted';
UPDATE jobs SET answer = NULL WHERE finding IS NULL AND (answer LIKE '{"failure":%' OR answer LIKE '{"reply":%');
-- Whether the job began by rejecting or dismissing all that came before it.
ALTER TABLE jobs ADD COLUMN withdraws BIGINT NOT NULL DEFAULT 0;
-- Whether its content has been sent to the forge: never, in_comment, or earlier in one that is gone.
ALTER TABLE jobs ADD COLUMN exposure TEXT NOT NULL DEFAULT 'never';
UPDATE jobs SET exposure = 'in_comment'
WHERE state = 'done' AND answer IS NOT NULL OR state = 'failed' AND status IS NOT NULL;

-- `review` can also be `released` from a hold, `discarded`, or `never` to be posted.
UPDATE jobs SET review = 'required' WHERE state = 'draft';
UPDATE jobs SET review = 'approved' WHERE state = 'done' AND review = 'required';
UPDATE jobs SET review = 'never' WHERE state IN ('silent', 'skipped') AND answer IS NOT NULL;
UPDATE jobs SET review = 'released' WHERE state = 'done' AND answer IS NOT NULL AND EXISTS (
    SELECT 1 FROM jobs AS later
    WHERE later.repository_id = jobs.repository_id AND later.issue_number = jobs.issue_number AND later.id > jobs.id
        AND later.state = 'done' AND later.step = 'authorize' AND lower(later.command_hint) LIKE '%publish%');

-- When the issue is next brought to what is wanted, and who is writing its comments until when.
ALTER TABLE issues ADD COLUMN look_at BIGINT;
ALTER TABLE issues ADD COLUMN writer BIGINT;
ALTER TABLE issues ADD COLUMN writer_until BIGINT NOT NULL DEFAULT 0;
-- By when its last write has landed or never will, and the comment whose deletion was last in doubt.
ALTER TABLE issues ADD COLUMN landed_by BIGINT NOT NULL DEFAULT 0;
ALTER TABLE issues ADD COLUMN doomed_comment BIGINT;
-- Whether a result for which no record is kept has had signs of a vulnerability.
ALTER TABLE issues ADD COLUMN had_sign BIGINT NOT NULL DEFAULT 0;
INSERT INTO issues (repository_id, number, look_at)
SELECT repository_id, issue_number, max(recheck_at) FROM jobs WHERE recheck_at IS NOT NULL GROUP BY repository_id, issue_number
ON CONFLICT (repository_id, number) DO UPDATE SET look_at = excluded.look_at;
CREATE INDEX issues_to_look_at ON issues (look_at) WHERE look_at IS NOT NULL;
DROP INDEX jobs_to_recheck;
ALTER TABLE jobs DROP COLUMN recheck_at;
ALTER TABLE jobs DROP COLUMN writing_fence;

-- Comments outlast their jobs, so the repository must be found without them.
ALTER TABLE repositories ADD COLUMN name TEXT NOT NULL DEFAULT '';
UPDATE repositories SET name = coalesce(
    (SELECT repository_name FROM jobs WHERE repository_id = repositories.id ORDER BY id DESC LIMIT 1),
    (SELECT max(repository_name) FROM scores WHERE repository_id = repositories.id), '');
-- Its audience and its limits when they were last seen, and when it was last asked for them.
ALTER TABLE repositories ADD COLUMN circumstances TEXT;
ALTER TABLE repositories ADD COLUMN checked_at BIGINT NOT NULL DEFAULT 0;
-- The issue on which its maintainers are told that results rest on private code.
ALTER TABLE repositories ADD COLUMN told_in BIGINT;

-- Whether a result has really been on the issue.
ALTER TABLE scores ADD COLUMN is_posted BIGINT NOT NULL DEFAULT 0;
UPDATE scores SET is_posted = coalesce(
    (SELECT max(CASE WHEN state = 'done' THEN 1 ELSE 0 END) FROM jobs
     WHERE jobs.repository_id = scores.repository_id AND issue_number = scores.number AND answer IS NOT NULL),
    (SELECT has_spoken FROM issues WHERE issues.repository_id = scores.repository_id AND issues.number = scores.number), 0);
DROP INDEX scores_to_add_up;
CREATE INDEX scores_to_add_up ON scores (repository_id, answered_at, fix_commit, fix_rank, thumbs_up, thumbs_down, rejections, is_posted);
