# Your own class: compiler=custom compiler._target_=package.Class +compiler.option=value
_target_: null
python: null
