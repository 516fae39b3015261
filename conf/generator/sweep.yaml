# One operator a case, through the whole table. model: plain, empty, nan, vector or all (the default).
_target_: graphcov.generators.sweep.SweepGenerator
