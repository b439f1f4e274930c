-- Store format 2. What SQL alone cannot work out for older runs is filled in by knnlab/store/upgrade.py.

ALTER TABLE runs ADD COLUMN score VARCHAR;
ALTER TABLE runs ADD COLUMN majority DOUBLE;
ALTER TABLE runs ADD COLUMN balanced_accuracy DOUBLE;
ALTER TABLE runs ADD COLUMN f1 DOUBLE;
ALTER TABLE runs ADD COLUMN roc_auc DOUBLE;
ALTER TABLE runs ADD COLUMN score_low DOUBLE;
ALTER TABLE runs ADD COLUMN score_high DOUBLE;
ALTER TABLE runs ADD COLUMN majority_label VARCHAR;
ALTER TABLE runs ADD COLUMN majority_score DOUBLE;
ALTER TABLE runs ADD COLUMN majority_p DOUBLE;
ALTER TABLE runs ADD COLUMN worst_class VARCHAR;
ALTER TABLE runs ADD COLUMN worst_recall DOUBLE;
ALTER TABLE runs ADD COLUMN rare_class VARCHAR;
ALTER TABLE runs ADD COLUMN rare_recall DOUBLE;
ALTER TABLE runs ADD COLUMN groups VARCHAR;
ALTER TABLE runs ADD COLUMN equidistant VARCHAR;
ALTER TABLE runs ADD COLUMN balance BOOLEAN;
ALTER TABLE runs ADD COLUMN resolved VARCHAR;
ALTER TABLE runs ADD COLUMN builtin BOOLEAN;
ALTER TABLE runs ADD COLUMN sources VARCHAR[];
ALTER TABLE runs ADD COLUMN label_column VARCHAR;
ALTER TABLE runs ADD COLUMN id_column VARCHAR;
COMMENT ON COLUMN runs.score IS 'The score that choices go by: accuracy, balanced or f1';
COMMENT ON COLUMN runs.majority IS 'The accuracy of always answering the commonest training class';
COMMENT ON COLUMN runs.balanced_accuracy IS 'The mean of the classes'' recalls, at the headline k';
COMMENT ON COLUMN runs.f1 IS 'The mean of the classes'' F1 scores, at the headline k';
COMMENT ON COLUMN runs.roc_auc IS 'The area under the ROC curve of the vote''s shares, for two classes; else NULL';
COMMENT ON COLUMN runs.score_low IS 'Lower end of the 95% interval of the run''s own score';
COMMENT ON COLUMN runs.score_high IS 'Upper end of the 95% interval of the run''s own score';
COMMENT ON COLUMN runs.majority_label IS 'The commonest training class';
COMMENT ON COLUMN runs.majority_score IS 'What always answering it gets, by the run''s own score';
COMMENT ON COLUMN runs.majority_p IS 'The two-sided p-value against always answering it; 1 where the run is not ahead';
COMMENT ON COLUMN runs.worst_class IS 'The class with the lowest recall';
COMMENT ON COLUMN runs.worst_recall IS 'That class''s recall';
COMMENT ON COLUMN runs.rare_class IS 'The class with the fewest evaluated samples';
COMMENT ON COLUMN runs.rare_recall IS 'That class''s recall';
COMMENT ON COLUMN runs.groups IS 'What every split kept together: a column, copies or both; else NULL';
COMMENT ON COLUMN runs.equidistant IS 'Whether samples at the k-th distance share the vote, or the first take it';
COMMENT ON COLUMN runs.balance IS 'Whether each vote was divided by its class''s share of the training samples';
COMMENT ON COLUMN runs.resolved IS 'The features, metric and weights with every option written out, as JSON';
COMMENT ON COLUMN runs.builtin IS 'Whether the data is a built-in set, with its own test split';
COMMENT ON COLUMN runs.sources IS 'The files or folders that the data was read from';
COMMENT ON COLUMN runs.label_column IS 'The name of a table''s label column';
COMMENT ON COLUMN runs.id_column IS 'The name of a table''s id column';
COMMENT ON COLUMN runs.ci_low IS 'Lower end of the accuracy''s 95% interval, as in the table accuracy';
COMMENT ON COLUMN runs.ci_high IS 'Upper end of the accuracy''s 95% interval';

ALTER TABLE accuracy ADD COLUMN balanced_accuracy DOUBLE;
ALTER TABLE accuracy ADD COLUMN f1 DOUBLE;
ALTER TABLE accuracy ADD COLUMN roc_auc DOUBLE;
COMMENT ON COLUMN accuracy.balanced_accuracy IS 'The mean of the classes'' recalls';
COMMENT ON COLUMN accuracy.f1 IS 'The mean of the classes'' F1 scores';
COMMENT ON COLUMN accuracy.roc_auc IS 'The area under the ROC curve of the vote''s shares, for two classes; else NULL';
COMMENT ON COLUMN accuracy.std_error IS 'sqrt(p (1 - p) / n), with the effective n under groups or folds';
COMMENT ON COLUMN accuracy.ci_low IS 'Lower end of the 95% Wilson interval, widened for groups and folds unless stored in format 1';
COMMENT ON COLUMN accuracy.ci_high IS 'Upper end of that interval';

CREATE TABLE scores (
    run_id INTEGER, k INTEGER, score VARCHAR, value DOUBLE, ci_low DOUBLE, ci_high DOUBLE,
    centre DOUBLE, effective_n DOUBLE, df DOUBLE
);
COMMENT ON TABLE scores IS 'One row per run, k and score';
COMMENT ON COLUMN scores.run_id IS 'The run';
COMMENT ON COLUMN scores.k IS 'How many neighbours voted; NULL for imported predictions';
COMMENT ON COLUMN scores.score IS 'accuracy, balanced or f1';
COMMENT ON COLUMN scores.value IS 'The score, from 0 to 1';
COMMENT ON COLUMN scores.ci_low IS 'Lower end of the 95% interval, which allows for groups and folds';
COMMENT ON COLUMN scores.ci_high IS 'Upper end of that interval';
COMMENT ON COLUMN scores.centre IS 'The value, after the made-up results that its interval adds';
COMMENT ON COLUMN scores.effective_n IS 'How many independent samples the results are worth';
COMMENT ON COLUMN scores.df IS 'Student''s degrees of freedom; infinite with no groups or very many';

ALTER TABLE predictions ADD COLUMN more_tied INTEGER;
COMMENT ON COLUMN predictions.more_tied IS 'Training samples beyond the k nearest that shared the vote, being as near as the k-th';

CREATE TABLE evaluated (run_id INTEGER, sample_id INTEGER, group_id INTEGER, row_id VARCHAR);
COMMENT ON TABLE evaluated IS 'One row per run and evaluated sample, where the data has groups or ids';
COMMENT ON COLUMN evaluated.run_id IS 'The run';
COMMENT ON COLUMN evaluated.sample_id IS 'The sample''s row in its split, from 0';
COMMENT ON COLUMN evaluated.group_id IS 'Shared by the samples that were kept together';
COMMENT ON COLUMN evaluated.row_id IS 'The value of the table''s id column';

CREATE TABLE trials (
    run_id INTEGER, trial INTEGER, features VARCHAR, metric VARCHAR, weights VARCHAR, balance BOOLEAN,
    k INTEGER, score DOUBLE, n INTEGER, brier DOUBLE, behind DOUBLE, as_good BOOLEAN, by_k DOUBLE[]
);
COMMENT ON TABLE trials IS 'One row per candidate that tune scored';
COMMENT ON COLUMN trials.run_id IS 'The winner''s run';
COMMENT ON COLUMN trials.trial IS 'The candidate''s place, from 1 for the winner';
COMMENT ON COLUMN trials.features IS 'The feature steps, or none';
COMMENT ON COLUMN trials.metric IS 'The distance';
COMMENT ON COLUMN trials.weights IS 'How the neighbours'' votes are weighted';
COMMENT ON COLUMN trials.balance IS 'Whether the votes were balanced';
COMMENT ON COLUMN trials.k IS 'How many neighbours voted';
COMMENT ON COLUMN trials.score IS 'Cross-validated on the training samples, by the run''s score';
COMMENT ON COLUMN trials.n IS 'On how many samples it was scored';
COMMENT ON COLUMN trials.brier IS 'The cross-validated Brier score of the vote''s shares; lower is better';
COMMENT ON COLUMN trials.behind IS 'The winner''s score minus this one''s, on the samples that both were scored on';
COMMENT ON COLUMN trials.as_good IS 'Whether it cannot be told from the winner';
COMMENT ON COLUMN trials.by_k IS 'Its score at k = 1, 2 and so on';
