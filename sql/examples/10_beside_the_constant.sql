-- Each run beside the constant answer
SELECT run_id, name, score, score_low, score_high, majority_score, accuracy, majority,
    majority_p < 0.05 AS beats_it, worst_class, worst_recall
FROM runs
ORDER BY beats_it, run_id;
