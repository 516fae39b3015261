# The keys and their defaults are in schema.py.
defaults:
  - schema
  - _self_
  - generator: muffin
  - compiler: tvm
  - tvm: wheel
  - coverage: auto
  - experiment: null
  - contender: null
  - cluster: null
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

hydra:
  # graphcov makes the run folder itself, and only once the input has proved good.
  run:
    dir: .
  output_subdir: null
  job:
    name: graphcov
    chdir: false
  sweep:
    dir: ${either:${out},out/${now:%Y-%m-%d_%H-%M-%S}_sweep}
    subdir: .
  callbacks:
    sweep:
      _target_: graphcov.experiments.configuration.multirun.MultirunStart
  help:
    template: |
      Generates graphs, runs them through a compiler, and records coverage and findings.

      Usage: graphcov run [KEY=VALUE ...]     (in a checkout also: python run.py)
      Example: graphcov run generator=muffin model=dag limit=2000 step=200

      == Groups, chosen with GROUP=OPTION ==
      $APP_CONFIG_GROUPS
      == Keys; docs/configuration.md explains each ==
      $CONFIG
      --multirun runs a trial for each combination, as in seed=1,2,3. See also --hydra-help.
