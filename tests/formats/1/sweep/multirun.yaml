hydra:
  run:
    dir: .
  sweep:
    dir: ${either:${out},out/${now:%Y-%m-%d_%H-%M-%S}_sweep}
    subdir: .
  launcher:
    _target_: hydra._internal.core_plugins.basic_launcher.BasicLauncher
  sweeper:
    _target_: hydra._internal.core_plugins.basic_sweeper.BasicSweeper
    max_batch_size: null
    params: null
  help:
    app_name: ${hydra.job.name}
    header: '${hydra.help.app_name} is powered by Hydra.

      '
    footer: 'Powered by Hydra (https://hydra.cc)

      Use --hydra-help to view Hydra specific help

      '
    template: 'Generates graphs, runs them through TVM, and records coverage and findings.


      Usage: graphcov run [KEY=VALUE ...]     (in a checkout also: python run.py)

      Example: graphcov run generator=muffin model=dag limit=2000 step=200


      == Groups, chosen with GROUP=OPTION ==

      $APP_CONFIG_GROUPS

      == Keys; docs/configuration.md explains each ==

      $CONFIG

      --multirun runs a trial for each combination, as in seed=1,2,3. See also --hydra-help.

      '
  hydra_help:
    template: 'Hydra (${hydra.runtime.version})

      See https://hydra.cc for more info.


      == Flags ==

      $FLAGS_HELP


      == Configuration groups ==

      Compose your configuration from those groups (For example, append hydra/job_logging=disabled
      to command line)


      $HYDRA_CONFIG_GROUPS


      Use ''--cfg hydra'' to Show the Hydra config.

      '
    hydra_help: ???
  hydra_logging:
    version: 1
    root: null
    disable_existing_loggers: false
  job_logging:
    version: 1
    root: null
    disable_existing_loggers: false
  env: {}
  mode: MULTIRUN
  searchpath: []
  callbacks:
    sweep:
      _target_: graphcov.experiments.sweep.SweepStart
  output_subdir: null
  overrides:
    hydra:
    - hydra.mode=MULTIRUN
    task:
    - generator=dag
    - generator.nodes=4
    - model=rn
    - llvm_level=0
    - timeout=90
    - protocol=none
    - seed=1,2
    - limit=10
    - step=100
    - out=sweep
  job:
    name: graphcov
    chdir: false
    override_dirname: generator.nodes=4,generator=dag,limit=10,llvm_level=0,model=rn,out=sweep,protocol=none,seed=1,2,step=100,timeout=90
    id: ???
    num: ???
    config_name: config
    env_set: {}
    env_copy: []
    config:
      override_dirname:
        kv_sep: '='
        item_sep: ','
        exclude_keys: []
  runtime:
    version: 1.3.8
    version_base: '1.3'
    cwd: .
    config_sources:
    - path: hydra.conf
      schema: pkg
      provider: hydra
    - path: graphcov.conf
      schema: pkg
      provider: main
    - path: hydra_plugins.hydra_colorlog.conf
      schema: pkg
      provider: hydra-colorlog
    - path: ''
      schema: structured
      provider: schema
    output_dir: ???
    choices:
      cluster: null
      contender: null
      experiment: null
      coverage: auto
      tvm: wheel
      generator: dag
      hydra/env: default
      hydra/callbacks: null
      hydra/job_logging: none
      hydra/hydra_logging: none
      hydra/hydra_help: default
      hydra/help: default
      hydra/sweeper: basic
      hydra/launcher: basic
      hydra/output: default
  verbose: false
generator:
  _target_: graphcov.generators.dag.RandomDag
  nodes: 4
  probability: 0.5
model: rn
label: null
ops: null
focus: null
limit: 10
step: 100
cases: null
minutes: null
seed: 0
workers: null
timeout: 90.0
count_timeouts: true
out: sweep
verbose: false
fail_on_findings: false
frontend: auto
protocol: none
inputs: case
levels:
- 0
- 1
- 2
- 3
- 4
llvm_level: 0
disabled_passes: null
sanitizer: none
tvm:
  python: null
  root: null
  target: null
coverage:
  meter: auto
  build: null
  engine: incremental
  include: []
  exclude: []
  gcov: null
  html: false
sandbox:
  memory_mb: 4096
  scratch_mb: 512
  namespaces: true
findings:
  known: null
  reduce_seconds: 30.0
leaks:
  every: 1
  suppressions: null
  library: null
