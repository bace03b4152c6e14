"""Several targets on the same sessions: `measuring` scores one, and `table` and `chart` show them all."""
