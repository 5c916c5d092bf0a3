-- Whether the job has met a daily cap and waits for room.
ALTER TABLE jobs ADD COLUMN waits_for_cap BIGINT NOT NULL DEFAULT 0;
-- Whether its result is a draft: `required`, `approved`, or absent where the repository decides.
ALTER TABLE jobs ADD COLUMN review TEXT;
