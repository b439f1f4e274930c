-- How many independent samples each run's results are worth
SELECT run_id, name, evaluation, groups, n, round(effective_n) AS worth, value AS accuracy, s.ci_low, s.ci_high
FROM scores s JOIN runs r USING (run_id)
WHERE s.score = 'accuracy' AND s.k IS NOT DISTINCT FROM r.k
ORDER BY effective_n / n, run_id;
