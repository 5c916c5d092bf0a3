-- What the bot did with the answer (posted, held, silent or failed_to_post), why, and the comment
-- as it was written. Earlier releases kept no such text.
ALTER TABLE jobs ADD COLUMN decision TEXT;
ALTER TABLE jobs ADD COLUMN decision_reason TEXT;
ALTER TABLE jobs ADD COLUMN written TEXT;
UPDATE jobs SET
    decision = CASE state WHEN 'done' THEN 'posted' WHEN 'held' THEN 'held' ELSE 'silent' END,
    decision_reason = CASE state WHEN 'done' THEN 'the reason was not recorded'
        WHEN 'held' THEN 'a possible vulnerability' ELSE coalesce(error, '') END
WHERE answer IS NOT NULL AND state IN ('done', 'held', 'silent', 'skipped');

-- The record's outcome, so that a list need not load the record.
ALTER TABLE jobs ADD COLUMN outcome TEXT;
UPDATE jobs SET outcome = CASE
    WHEN substr(finding, 1, 60) LIKE '%"outcome":"diagnosed"%' THEN 'diagnosed'
    WHEN substr(finding, 1, 60) LIKE '%"outcome":"inconclusive"%' THEN 'inconclusive'
    WHEN substr(finding, 1, 60) LIKE '%"outcome":"suspects_only"%' THEN 'suspects_only' END
WHERE finding IS NOT NULL;

-- Whether the amount is known, unknown for lack of a price, or still booked at its maximum.
ALTER TABLE spend ADD COLUMN cost TEXT NOT NULL DEFAULT 'known';
UPDATE spend SET cost = 'unknown' WHERE micro_usd = 0 AND runs > 0;
UPDATE spend SET cost = 'booked' WHERE micro_usd > 0 AND id IN (
    SELECT max(spend.id) FROM spend JOIN jobs ON jobs.id = spend.job_id
    WHERE jobs.state = 'running' AND jobs.answer IS NULL GROUP BY jobs.id);

-- While this equals `fence`, the job is writing the issue's comment and no other may.
ALTER TABLE jobs ADD COLUMN writing_fence BIGINT;

-- The kind of forge whose ids these tables hold. Earlier releases knew only one.
INSERT INTO marks (name, at) SELECT 'forge GitHub', 0 WHERE EXISTS (SELECT 1 FROM repositories) OR EXISTS (SELECT 1 FROM jobs);
