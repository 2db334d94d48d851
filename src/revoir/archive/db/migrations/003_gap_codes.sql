-- A gap's cause becomes a code.
UPDATE exchanges SET error = gap_code(error) WHERE error IS NOT NULL;
UPDATE pages SET error = gap_code(error) WHERE error IS NOT NULL;
