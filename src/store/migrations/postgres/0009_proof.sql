-- The status of the proof in the issue's latest posted result.
ALTER TABLE scores ADD COLUMN proof TEXT;
